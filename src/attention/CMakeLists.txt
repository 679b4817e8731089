octavo_library(attention
  attention.cc
  gpu.cc
  reference.cc
  validate.cc
)
target_link_libraries(octavo_attention PRIVATE octavo::base)

if(OCTAVO_HAS_CUDA AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cuda/CMakeLists.txt)
  add_subdirectory(cuda)
endif()

octavo_tests(attention octavo::attention)
