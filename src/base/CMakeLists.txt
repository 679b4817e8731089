octavo_library(base
  error.cc
  files.cc
  library.cc
  process.cc
  terminal.cc
  threads.cc
  trace.cc
)
target_link_libraries(octavo_base PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS})

octavo_tests(base)
