// GET /health, /info, /metrics and /openapi.json.
#include "app/otlp/export.h"
#include "app/serve/documents.h"
#include "app/serve/json.h"
#include "base/process.h"
#include "base/text.h"
#include "embedded/document_schema.h"
#include "embedded/openapi.h"
#include "parse/options.h"

namespace octavo::serving {
namespace {

Response health(Service& /*service*/, const Request& /*request*/) {
  return success(json_string("Service is healthy"));
}

std::string model_json(const Embedder& embedder) {
  const Encoder* const encoder = embedder.if_loaded();
  JsonObject json;
  json.text("name", embedder.name()).raw("loaded", encoder != nullptr ? "true" : "false");
  if (encoder != nullptr) {
    json.text("revision", encoder->revision())
        .text("device", encoder->device() == Device::cuda ? "cuda" : "cpu")
        .number("dimension", encoder->dimension())
        .number("max_tokens", encoder->max_tokens());
  }
  return json.finish();
}

std::string index_json(const ingestion::Totals& totals) {
  return JsonObject{}
      .number("documents", totals.documents)
      .number("pages", totals.pages)
      .number("chunks", totals.chunks)
      .finish();
}

Response info(Service& service, const Request& /*request*/) {
  JsonObject options;
  for (const auto& [name, value] : parsing::shaping_options(service.parsing)) {
    options.text(name, value);
  }
  return success(JsonObject{}
                     .text("version", OCTAVO_VERSION)
                     .number("jobs", service.parsing.jobs)
                     .number("max_upload_mb", service.command.max_upload_mb)
                     .number("max_requests", service.command.max_requests)
                     .raw("options", options.finish())
                     .raw("model", model_json(service.embedder))
                     .raw("index", service.index ? index_json(service.index->totals()) : "null")
                     .finish());
}

Response metrics(Service& service, const Request& /*request*/) {
  Metrics& all = service.metrics;
  all.set(Metric::documents_waiting,
          service.sharing.quick.waiting() + service.sharing.lengthy.waiting());
  all.set(Metric::dropped_spans, otlp::dropped_spans());
  all.set(Metric::resident_memory, resident_bytes());
  return {all.text(), "text/plain; version=0.0.4; charset=utf-8"};
}

// openapi.json leaves to this function what the flags and the parser decide.
Response openapi(Service& service, const Request& /*request*/) {
  JsonObject properties;
  std::vector<std::string> parameters;
  for (const auto& [name, schema] : option_schemas(service)) {
    properties.raw(name, schema);
    parameters.push_back(
        JsonObject{}.text("name", name).text("in", "query").raw("schema", schema).finish());
  }
  const std::string document =
      replaced(std::string{embedded::document_schema}, "\"#/", "\"#/components/schemas/Document/");
  std::string text{embedded::openapi};
  for (const auto& [mark, filling] : Texts{
           {"@VERSION@", json_string(OCTAVO_VERSION)},
           {"@SECURITY@", service.command.api_key.empty() ? "[]" : R"([{"key": []}])"},
           {"@OPTION_PROPERTIES@", properties.finish()},
           {"@OPTION_PARAMETERS@", json_array(parameters)},
           {"@DOCUMENT@", document},
       }) {
    text = replaced(std::move(text), json_string(mark), filling);
  }
  return {text};
}

}  // namespace

void add_status_routes(Service& service, Routes& routes) {
  const auto add = [&](std::string_view path, auto answer) {
    routes.push_back({.method = "GET",
                      .path = std::string{path},
                      .needs_key = path != "/health",
                      .is_work = false,
                      .answer = std::bind_front(answer, std::ref(service))});
  };
  add("/health", health);
  add("/info", info);
  add("/metrics", metrics);
  add("/openapi.json", openapi);
}

}  // namespace octavo::serving
