octavo_library(base
  error.cc
  files.cc
  library.cc
  process.cc
  processor.cc
  terminal.cc
  threads.cc
  trace.cc
)
target_link_libraries(octavo_base PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS})

if("encoder" IN_LIST engines OR "parse" IN_LIST engines)
  octavo_need(CURL curl/curl.h libcurl4-openssl-dev)
  octavo_need(OPENSSL openssl/evp.h libssl-dev)
  octavo_library(models download.cc model_store.cc)
  target_include_directories(octavo_models SYSTEM PRIVATE ${CURL_INCLUDE} ${OPENSSL_INCLUDE})
  target_link_libraries(octavo_models PRIVATE octavo::base)
endif()

octavo_tests(base)
