// POST /ingest, /v1/embeddings and /search.
#include <algorithm>
#include <sstream>

#include "app/serve/documents.h"
#include "app/serve/json.h"
#include "base/process.h"
#include "ingest/fingerprint.h"
#include "ingest/npy.h"
#include "ingest/prepare.h"
#include "parse/render/images.h"

namespace octavo::serving {
namespace {

constexpr int max_hits = 1000;

Error missing(std::string_view name) {
  return {Code::invalid_argument, concat("the body has no ", json_string(name))};
}

std::string warnings_json(const std::vector<Warning>& warnings) {
  std::vector<std::string> items;
  items.reserve(warnings.size());
  for (const auto& [page, code, message] : warnings) {
    items.push_back(
        JsonObject{}.number("page", page).text("code", code).text("message", message).finish());
  }
  return json_array(items);
}

Response ingest(Service& service, const Request& request) {
  DocumentOptions options = options_of(service, request);
  options.parsing.images = false;
  Document document = parse_in_turn(service, *request.pdf, options.parsing, request.stop);
  const Encoder& encoder = service.embedder.encoder(request.stop);
  const ingestion::StoredDocument entry{
      .file = {options.source}, .hash = ingestion::hash_file(path_of(request.pdf->descriptor()))};
  ingestion::PreparedDocument prepared = ingestion::prepare(
      std::move(document), entry, encoder,
      {.chunk_tokens = encoder.max_tokens(), .passage_prefix = encoder.passage_prefix()});
  const std::vector<float> vectors =
      service.embedder.embed(std::move(prepared.texts), request.stop);

  const size_t dimension = encoder.dimension();
  std::vector<std::string> chunks;
  std::istringstream lines{prepared.document.lines};
  for (std::string line; std::getline(lines, line);) {
    const std::span vector{&vectors[chunks.size() * dimension], dimension};
    chunks.push_back(JsonObject{line}.raw("vector", json_array(vector)).finish());
  }
  return success(JsonObject{}
                     .text("model", service.embedder.name())
                     .number("dimension", encoder.dimension())
                     .raw("warnings", warnings_json(prepared.document.warnings))
                     .raw("chunks", json_array(chunks))
                     .finish());
}

// Vectors of another model than the one asked for would look right and be useless.
void refuse_other_model(const std::string& asked, const std::string& ours) {
  if (asked.empty() || asked == ours || ours.ends_with(concat('/', asked))) return;
  throw Failure{404, "model_not_found", "this server has no model of that name",
                concat("ask for ", ours, ", or start the server with another --model")};
}

std::string base64_json(std::span<const float> vector) {
  return concat('"', parsing::to_base64(ingestion::bytes_of(vector)), '"');
}

Response embeddings(Service& service, const Request& request) {
  Fields fields{request.json, "the body"};
  std::vector<std::string> texts = fields.take_texts("input");
  if (texts.empty()) throw missing("input");
  const std::string format = fields.take_text("encoding_format").value_or("float");
  if (format != "float" && format != "base64") {
    throw Error{Code::invalid_argument, "\"encoding_format\" must be float or base64"};
  }
  refuse_other_model(fields.take_text("model").value_or(""), service.embedder.name());
  const Encoder& encoder = service.embedder.encoder(request.stop);
  const size_t dimension = encoder.dimension();
  fields.take_number("dimensions", encoder.dimension(), encoder.dimension());

  int64_t tokens = 0;
  for (const std::string& text : texts) {
    tokens += std::min(encoder.count_tokens(text), encoder.max_tokens());
  }
  std::vector<std::string> items(texts.size());
  const std::vector<float> vectors = service.embedder.embed(std::move(texts), request.stop);
  for (size_t index = 0; index < items.size(); ++index) {
    const std::span vector{&vectors[index * dimension], dimension};
    items[index] =
        JsonObject{}
            .text("object", "embedding")
            .number("index", static_cast<int64_t>(index))
            .raw("embedding", format == "float" ? json_array(vector) : base64_json(vector))
            .finish();
  }
  const std::string usage =
      JsonObject{}.number("prompt_tokens", tokens).number("total_tokens", tokens).finish();
  return {JsonObject{}
              .text("object", "list")
              .raw("data", json_array(items))
              .text("model", service.embedder.name())
              .raw("usage", usage)
              .finish()};
}

Response search(Service& service, const Request& request) {
  if (!service.index) {
    throw Failure{404, "not_found", "this server has no index", "start it with --index OUT"};
  }
  Fields fields{request.json, "the body"};
  const std::optional<std::string> query = fields.take_text("query");
  const auto k = static_cast<int>(fields.take_number("k", 1, max_hits).value_or(5));
  const std::vector<std::string> sources = fields.take_texts("source");
  fields.refuse_the_rest();
  if (!query) throw missing("query");

  const auto embed = [&](const ingestion::Settings& settings) {
    const Encoder& encoder = service.embedder.encoder(request.stop);
    if (encoder.revision() != settings.revision ||
        to_string(encoder.precision()) != settings.precision) {
      throw Failure{409, to_string(Code::mismatch),
                    concat("the index was made with ", settings.model,
                           ", and the server has another model, revision or precision"),
                    "start the server again, without --model"};
    }
    return service.embedder.embed({settings.query_prefix + *query}, request.stop);
  };
  std::vector<std::string> hits;
  for (const Hit& hit : service.index->search(*query, k, sources, embed)) {
    hits.push_back(JsonObject{ingestion::to_line(hit)}.finish());
  }
  return success(json_array(hits));
}

}  // namespace

void add_vector_routes(Service& service, Routes& routes) {
  const auto add = [&](const char* path, Body body, auto answer) {
    routes.push_back({.method = "POST",
                      .path = path,
                      .body = body,
                      .answer = std::bind_front(answer, std::ref(service))});
  };
  add("/ingest", Body::pdf, ingest);
  add("/v1/embeddings", Body::json, embeddings);
  add("/search", Body::json, search);
}

}  // namespace octavo::serving
