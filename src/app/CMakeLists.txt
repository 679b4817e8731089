octavo_need(CLI11 CLI/App.hpp libcli11-dev)

add_executable(octavo
  arguments.cc
  embed_command.cc
  info_command.cc
  ingest_command.cc
  interrupt.cc
  main.cc
  models_command.cc
  output.cc
  parse_command.cc
  search_command.cc
  status_command.cc
)
target_compile_definitions(octavo PRIVATE OCTAVO_VERSION="${PROJECT_VERSION}")
target_link_libraries(octavo PRIVATE octavo::ingest octavo::attention octavo::base ${FMT})
set_source_files_properties(arguments.cc PROPERTIES COMPILE_OPTIONS -O0)  # CLI11 is slow to optimise.
octavo_runtime(octavo)
