// GET /, which is the debugger's page, and what it calls: POST /debug and /debug/source.
#include <fmt/core.h>

#include <random>

#include "app/debug_view.h"
#include "app/serve/documents.h"
#include "app/serve/json.h"
#include "ingest/settings.h"
#include "ingest/sources.h"
#include "parse/options.h"

namespace octavo::serving {
namespace {

Response empty_debugger(const Request& /*request*/) {
  std::random_device random;
  const std::string nonce =
      fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
  const std::string policy =
      concat("default-src 'none'; script-src 'nonce-", nonce,
             "'; style-src 'unsafe-inline'; img-src data: blob:; connect-src 'self'; "
             "base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
  return {.body = app::debug_page("null", nonce),
          .type = "text/html; charset=utf-8",
          .headers = {{"Content-Security-Policy", policy}}};
}

Response inspect_pdf(Service& service, std::string_view name, const File& pdf, ParseOptions options,
                     const std::stop_token& stop) {
  options.images = false;  // The pages' images show the figures.
  parsing::Inspection inspection;
  const Document document = parse_in_turn(service, pdf, options, stop, {.inspection = &inspection});
  return success(app::debug_data(name, document, inspection));
}

Response debug_upload(Service& service, const Request& request) {
  const DocumentOptions options = options_of(service, request);
  return inspect_pdf(service, options.source, *request.pdf, options.parsing, request.stop);
}

ingestion::OpenSource open_indexed(Service& service, const std::string& source) {
  try {
    return service.sources.open(source);
  } catch (const Error& error) {
    if (error.code() == Code::not_found) throw Failure{404, error};
    if (error.code() == Code::mismatch) throw Failure{409, error};
    throw;
  }
}

Response debug_source(Service& service, const Request& request) {
  if (!service.index) {
    throw Failure{404, "not_found", "this server has no index", "start it with --index OUT"};
  }
  Fields fields{request.json, "the body"};
  const std::optional<std::string> source = fields.take_text("source");
  const std::string pages = fields.take_text("pages").value_or("");
  fields.refuse_the_rest();
  if (!source || pages.empty()) {
    throw Error{Code::invalid_argument, R"(the body needs "source" and "pages")"};
  }
  const auto [pdf, settings] = open_indexed(service, *source);
  ParseOptions options = ingestion::parse_options_from(settings.parsing, service.parsing);
  parsing::set_option(options, "pages", pages);
  return inspect_pdf(service, *source, pdf, options, request.stop);
}

}  // namespace

void add_debug_routes(Service& service, Routes& routes) {
  routes.push_back({.method = "GET",
                    .path = "/",
                    .needs_key = false,
                    .is_work = false,
                    .answer = empty_debugger});
  routes.push_back({.method = "POST",
                    .path = "/debug",
                    .body = Body::pdf,
                    .answer = std::bind_front(debug_upload, std::ref(service))});
  routes.push_back({.method = "POST",
                    .path = "/debug/source",
                    .body = Body::json,
                    .answer = std::bind_front(debug_source, std::ref(service))});
}

}  // namespace octavo::serving
