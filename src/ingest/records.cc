#include "ingest/records.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/error.h"
#include "ingest/fingerprint.h"
#include "ingest/npy.h"

namespace octavo::ingestion {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view format_name = "octavo-ingest";
constexpr int format_version = 3;

// The lowest whose releases treat the folder rightly, so that they can still use it.
int version_for(const std::optional<Settings>& settings) {
  if (!settings) return 1;
  if (settings->precision == to_string(Precision::int8) || settings->overlap > 0 ||
      settings->chunk_tokens != settings->model_tokens || !settings->keep.empty()) {
    return 3;
  }
  return settings->query_prefix.empty() && settings->passage_prefix.empty() ? 1 : 2;
}

std::string text_of(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

template <class Read>
auto reading(std::string_view origin, Read read) {
  try {
    return read();
  } catch (const Json::exception& failure) {
    throw Error{Code::damaged, concat(origin, " is damaged: ", failure.what())};
  }
}

void check_version(const Json& json, std::string_view origin) {
  if (const int version = json.at("version"); version > format_version) {
    throw Error{Code::mismatch,
                concat(origin, " has format version ", version, ", and this Octavo reads up to ",
                       format_version),
                "upgrade Octavo"};
  }
}

template <class Item>
Json array_of(const std::vector<Item>& items, Json (*write)(const Item&)) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(write(item));
  return array;
}

template <class Item>
std::vector<Item> items_of(const Json& array, Item (*read)(const Json&)) {
  std::vector<Item> items;
  for (const Json& json : array) items.push_back(read(json));
  return items;
}

Json write_settings(const std::optional<Settings>& settings) {
  if (!settings) return nullptr;
  Json json{{"model", settings->model},
            {"revision", settings->revision},
            {"precision", settings->precision},
            {"dimension", settings->dimension},
            {"chunk_tokens", settings->chunk_tokens},
            {"parsing", settings->parsing}};
  if (version_for(settings) > 1) {
    json["query_prefix"] = settings->query_prefix;
    json["passage_prefix"] = settings->passage_prefix;
  }
  if (version_for(settings) > 2) {
    json["model_tokens"] = settings->model_tokens;
    json["overlap"] = settings->overlap;
    json["keep"] = settings->keep;
  }
  return json;
}

std::optional<Settings> read_settings(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return Settings{json.at("model"),
                  json.at("revision"),
                  json.at("precision"),
                  json.at("dimension"),
                  json.at("chunk_tokens"),
                  json.at("parsing"),
                  json.value("query_prefix", ""),
                  json.value("passage_prefix", ""),
                  json.value("model_tokens", json.at("chunk_tokens").get<int>()),
                  json.value("overlap", 0),
                  json.value("keep", "")};
}

// A path need not be UTF-8, so it is stored as bytes.
Json write_path(const std::string& path) { return Json::binary({path.begin(), path.end()}); }

std::string read_path(const Json& json) {
  return {json.get_binary().begin(), json.get_binary().end()};
}

Json write_sighting(const Sighting& file) {
  return {{"source", file.source},
          {"path", write_path(file.path)},
          {"size_bytes", file.size_bytes},
          {"modified_ns", file.modified_ns}};
}

Sighting read_sighting(const Json& json) {
  return {json.at("source"), read_path(json.at("path")), json.at("size_bytes"),
          json.at("modified_ns")};
}

Json write_document(const StoredDocument& document) {
  return {{"file", write_sighting(document.file)},
          {"hash", document.hash},
          {"part", document.part},
          {"first_row", document.first_row},
          {"rows", document.rows},
          {"pages", document.pages},
          {"ocr_pages", document.ocr_pages},
          {"textless_pages", document.textless_pages}};
}

StoredDocument read_document(const Json& json) {
  return {read_sighting(json.at("file")), json.at("hash"),          json.at("part"),
          json.at("first_row"),           json.at("rows"),          json.at("pages"),
          json.at("ocr_pages"),           json.at("textless_pages")};
}

Json write_part(const Part& part) {
  return {{"name", part.name}, {"rows", part.rows}, {"chunks_bytes", part.chunks_bytes}};
}

Part read_part(const Json& json) {
  return {json.at("name"), json.at("rows"), json.at("chunks_bytes")};
}

Json write_totals(const Totals& totals) {
  return {{"documents", totals.documents}, {"pages", totals.pages},
          {"chunks", totals.chunks},       {"ocr_documents", totals.ocr_documents},
          {"ocr_pages", totals.ocr_pages}, {"textless_pages", totals.textless_pages}};
}

Totals read_totals(const Json& json) {
  return {json.at("documents"),     json.at("pages"),     json.at("chunks"),
          json.at("ocr_documents"), json.at("ocr_pages"), json.at("textless_pages")};
}

Json write_warning(const Warning& warning) { return {warning.page, warning.code, warning.message}; }

Warning read_warning(const Json& json) { return {json.at(0), json.at(1), json.at(2)}; }

double rounded(double value, double steps) { return std::round(value * steps) / steps; }

Json write_box(const PageBox& place) {
  Json corners = Json::array();
  for (const float corner : {place.box.x0, place.box.y0, place.box.x1, place.box.y1}) {
    corners.push_back(rounded(corner, 100));
  }
  return {{"page", place.page}, {"box", std::move(corners)}};
}

PageBox read_box(const Json& json) {
  const Json& box = json.at("box");
  return {json.at("page"), {box.at(0), box.at(1), box.at(2), box.at(3)}};
}

Json write_chunk(const Chunk& chunk) {
  return {{"id", chunk.id},
          {"text", chunk.text},
          {"source", chunk.source},
          {"pages", chunk.pages},
          {"headings", chunk.headings},
          {"boxes", array_of(chunk.boxes, write_box)}};
}

}  // namespace

std::string to_bytes(const Commit& commit) {
  std::string bytes;
  Json::to_cbor({{"version", version_for(commit.settings)},
                 {"settings", write_settings(commit.settings)},
                 {"retired_documents", commit.retired_documents},
                 {"retired_parts", commit.retired_parts},
                 {"parts", array_of(commit.parts, write_part)},
                 {"documents", array_of(commit.documents, write_document)},
                 {"sightings", array_of(commit.sightings, write_sighting)},
                 {"mounts", array_of(commit.mounts, write_path)}},
                bytes);
  return bytes;
}

Commit commit_from(std::string_view bytes, std::string_view origin) {
  return reading(origin, [&] {
    const Json json = Json::from_cbor(bytes);
    check_version(json, origin);
    return Commit{read_settings(json.at("settings")),
                  json.at("retired_documents"),
                  json.at("retired_parts"),
                  items_of(json.at("parts"), read_part),
                  items_of(json.at("documents"), read_document),
                  items_of(json.at("sightings"), read_sighting),
                  items_of(json.value("mounts", Json::array()), read_path)};
  });
}

std::string to_bytes(const Manifest& manifest) {
  return text_of({{"format", format_name},
                  {"version", version_for(manifest.settings)},
                  {"settings", write_settings(manifest.settings)},
                  {"totals", write_totals(manifest.totals)},
                  {"parts", array_of(manifest.parts, write_part)}},
                 1);
}

Manifest manifest_from(std::string_view bytes, std::string_view origin) {
  return reading(origin, [&] {
    const Json json = Json::parse(bytes);
    if (!json.contains("format") || json.at("format") != format_name) {
      throw Error{Code::mismatch, concat(origin, " is another program's"), "choose another folder"};
    }
    check_version(json, origin);
    return Manifest{read_settings(json.at("settings")), read_totals(json.at("totals")),
                    items_of(json.at("parts"), read_part)};
  });
}

std::string to_bytes(const Settings& settings) { return text_of(write_settings(settings)); }

Settings settings_from(std::string_view bytes) {
  return reading("the run's settings", [&] { return read_settings(Json::parse(bytes)).value(); });
}

// The rows follow their description as they are, which spares them CBOR's byte-by-byte reading.
std::string to_bytes(const EmbeddedDocument& document) {
  std::string head;
  Json::to_cbor({{"entry", write_document(document.entry)},
                 {"lines_bytes", document.lines.size()},
                 {"values", document.vectors.size()},
                 {"kept_bytes", document.kept.size()},
                 {"tokens", document.tokens},
                 {"warnings", array_of(document.warnings, write_warning)}},
                head);
  return concat(head, document.lines, bytes_of(document.vectors), document.kept);
}

EmbeddedDocument document_from(std::string_view bytes, std::string_view origin) {
  return reading(origin, [&] {
    const Json json = Json::from_cbor(bytes, /*strict=*/false);
    const size_t lines_bytes = json.at("lines_bytes");
    const size_t vectors_bytes = sizeof(float) * json.at("values").get<size_t>();
    const std::string_view rows = bytes.substr(Json::to_cbor(json).size());
    if (rows.size() != lines_bytes + vectors_bytes + json.at("kept_bytes").get<size_t>()) {
      throw Error{Code::damaged, concat(origin, " has been cut short or altered")};
    }
    std::vector<float> vectors(vectors_bytes / sizeof(float));
    rows.copy(reinterpret_cast<char*>(vectors.data()), vectors_bytes, lines_bytes);
    return EmbeddedDocument{read_document(json.at("entry")),
                            std::string{rows.substr(0, lines_bytes)},
                            std::move(vectors),
                            json.at("tokens"),
                            items_of(json.at("warnings"), read_warning),
                            std::string{rows.substr(lines_bytes + vectors_bytes)}};
  });
}

std::string to_line(const Chunk& chunk) { return text_of(write_chunk(chunk)); }

std::string to_line(const Hit& hit) {
  Json json = write_chunk(hit.chunk);
  json["score"] = rounded(hit.score, 1e6);
  return text_of(json);
}

Chunk chunk_from(std::string_view line, std::string_view origin) {
  return reading(origin, [&] {
    const Json json = Json::parse(line);
    return Chunk{json.at("id"),    json.at("text"),     json.at("source"),
                 json.at("pages"), json.at("headings"), items_of(json.at("boxes"), read_box)};
  });
}

std::string id_stem(const StoredDocument& document) {
  return hash_text(concat(document.hash, document.file.source)).substr(0, 20) + '-';
}

std::string lines_for(const StoredDocument& document, std::string_view lines,
                      std::string_view origin) {
  const std::string opening = concat(R"({"id":")", id_stem(document));
  const std::string source = concat(R"(,"source":)", Json(document.file.source).dump());
  std::string changed;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    const std::string_view old_source = source_field(line);
    const size_t begin = old_source.empty() ? 0 : old_source.data() - line.data();
    if (begin < opening.size()) throw Error{Code::damaged, concat(origin, " has been altered")};
    changed.append(opening).append(line.substr(opening.size(), begin - opening.size()));
    changed.append(source).append(line.substr(begin + old_source.size())) += '\n';
  }
  return changed;
}

// Quotes within a JSON string are escaped, so these marks can only be the keys themselves.
std::string_view source_field(std::string_view line) {
  const size_t begin = line.rfind(R"(,"source":)");
  if (begin == std::string_view::npos) return {};
  return line.substr(begin, line.find(R"(,"pages":)", begin) - begin);
}

std::string to_line(const Problem& failure) {
  return text_of({{"source", failure.source},
                  {"path", failure.path},
                  {"code", failure.code},
                  {"cause", failure.cause}});
}

std::vector<Problem> failures_from(std::string_view lines, std::string_view origin) {
  return reading(origin, [&] {
    std::vector<Problem> failures;
    std::istringstream stream{std::string{lines}};
    for (std::string line; std::getline(stream >> std::ws, line);) {
      const Json json = Json::parse(line);
      failures.push_back({json.at("source"), json.at("path"), json.at("code"), json.at("cause")});
    }
    return failures;
  });
}

}  // namespace octavo::ingestion
