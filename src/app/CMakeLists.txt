octavo_need(CLI11 CLI/App.hpp libcli11-dev)
octavo_need(MICROHTTPD microhttpd.h libmicrohttpd-dev)

add_executable(octavo
  arguments.cc
  completion.cc
  debug_view.cc
  embed_command.cc
  info_command.cc
  ingest_command.cc
  interrupt.cc
  main.cc
  models_command.cc
  otlp/export.cc
  otlp/message.cc
  otlp/settings.cc
  output.cc
  parse_command.cc
  queue_command.cc
  search_command.cc
  serve/clients.cc
  serve/debug_routes.cc
  serve/documents.cc
  serve/embedder.cc
  serve/exchange.cc
  serve/gate.cc
  serve/http.cc
  serve/json.cc
  serve/listener.cc
  serve/log.cc
  serve/metrics.cc
  serve/parse_routes.cc
  serve/server.cc
  serve/status_routes.cc
  serve/upload.cc
  serve/vector_routes.cc
  serve_command.cc
  status_command.cc
)
target_compile_definitions(octavo PRIVATE OCTAVO_VERSION="${PROJECT_VERSION}")
target_link_libraries(octavo PRIVATE octavo::ingest octavo::attention octavo::queue octavo::base ${FMT})
set_source_files_properties(arguments.cc PROPERTIES COMPILE_OPTIONS -O0)  # CLI11 is slow to optimise.
octavo_embed(octavo openapi serve/openapi.json)
octavo_embed(octavo document_schema ${PROJECT_SOURCE_DIR}/docs/document.schema.json)
foreach(part css html js)
  octavo_embed(octavo viewer_${part} ${PROJECT_SOURCE_DIR}/src/debug/page/viewer.${part})
endforeach()
octavo_embed(octavo server_js ${PROJECT_SOURCE_DIR}/src/debug/page/server.js)
octavo_unity(octavo)
octavo_runtime(octavo)
