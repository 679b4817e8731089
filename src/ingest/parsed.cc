#include "ingest/parsed.h"

#include <strings.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "ingest/fingerprint.h"

namespace octavo::ingestion {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view document_mark = R"("octavo-document")";
constexpr size_t opening_bytes = 8192;  // It holds the origin and the format, however indented.

// The origin has the first line to itself, and its check is the hash of the rest.
std::string with_origin(const Json& origin, std::string_view rest) {
  return concat(R"({"origin":)", origin.dump(), ",\n", rest);
}

std::string_view after_first_line(std::string_view text) {
  return text.substr(text.find('\n') + 1);
}

// Null unless it is well formed.
Json origin_in(std::string_view json) {
  const auto only_origin = [](int depth, Json::parse_event_t event, const Json& value) {
    return depth <= 2 && (depth != 1 || event != Json::parse_event_t::key || value == "origin");
  };
  Json whole = Json::parse(json, only_origin, /*allow_exceptions=*/false);
  if (!whole.contains("origin")) return nullptr;
  Json& origin = whole["origin"];
  for (const char* key : {"source", "hash", "check"}) {
    if (!origin.contains(key) || !origin[key].is_string()) return nullptr;
  }
  return origin;
}

}  // namespace

std::string kept_text(const Document& document, const Origin& origin, std::string_view format) {
  if (format == "md") return to_markdown(document);
  const std::string rest = to_json(document).substr(1);
  return with_origin({{"source", origin.source}, {"hash", origin.hash}, {"check", hash_text(rest)}},
                     rest);
}

std::optional<std::string> kept_text_for(const std::string& source, std::string text,
                                         std::string_view format) {
  if (format == "md") return text;
  Json origin = origin_in(concat(text.substr(0, text.find(",\n")), '}'));
  if (origin.is_null()) return std::nullopt;
  origin["source"] = source;
  return with_origin(origin, after_first_line(text));
}

bool is_json(const fs::path& path) { return strcasecmp(path.extension().c_str(), ".json") == 0; }

bool opens_as_document(const fs::path& path) {
  try {
    sight("", path);  // Opening a pipe would wait for ever.
    std::string opening(opening_bytes, '\0');
    File{path, File::Mode::read}.read(opening.data(), opening.size());
    return opening.find(document_mark) != std::string::npos;
  } catch (const Error&) {
    return false;
  }
}

std::string read_json(const fs::path& path, const ParseLimits& limits) {
  if (sight("", path).size_bytes > static_cast<uint64_t>(limits.max_file_mb) << 20) {
    throw Error{Code::limit_exceeded,
                concat("the file is larger than the limit of ", limits.max_file_mb, " MB"),
                "raise --max-file-size"};
  }
  return read_file(path);
}

Document document_in(std::string_view json) {
  if (json.empty()) throw Error{Code::damaged, "the file is empty"};
  if (json.find(document_mark) == std::string_view::npos) {
    throw Error{Code::unsupported, "this is not the JSON of a parsed document, in UTF-8",
                "give a PDF, or what `ingest --keep json` or `parse --format json` wrote"};
  }
  Document document = document_from_json(json);
  for (const Block& block : document.blocks) {
    if (!block.text.empty() && block.places.empty()) {
      throw Error{Code::damaged, "the document has a block that is on no page"};
    }
  }
  return document;
}

Origin origin_of(std::string_view json) {
  const Json origin = origin_in(json);
  if (origin.is_null()) return {.hash = hash_text(json)};
  const bool is_unedited = origin["check"] == hash_text(after_first_line(json));
  return {origin["source"], is_unedited ? origin["hash"].get<std::string>() : hash_text(json)};
}

}  // namespace octavo::ingestion
