octavo_need(OCTAVO_ZSTD zstd.h libzstd-dev libzstd.a)

add_executable(octavo-launcher cache.cc main.cc payload.cc)
target_include_directories(octavo-launcher PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(octavo-launcher PRIVATE octavo::base ${OCTAVO_ZSTD})
if(NOT OCTAVO_SANITIZE)
  target_link_options(octavo-launcher PRIVATE -static -s)
endif()
octavo_unity(octavo-launcher)
