// The document's JSON, both ways. docs/document.schema.json describes it.
#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "octavo/parse.h"
#include "parse/basics/cells.h"

namespace octavo {
namespace {

using Json = nlohmann::ordered_json;
// What is read is never copied: a copy recurses as deep as the text nests. The ordered kind copies
// its members as it grows, and searches them one by one.
using Parsed = nlohmann::json;

constexpr std::string_view format_name = "octavo-document";
constexpr int format_version = 1;

constexpr std::array<std::string_view, 14> kind_names = {
    "paragraph", "heading", "list_item", "code",        "formula",     "caption",   "footnote",
    "table",     "figure",  "contents",  "page_header", "page_footer", "watermark", "line_numbers"};
constexpr std::array<std::string_view, 3> source_names = {"none", "layer", "ocr"};

// Offsets are bytes in C++, and code points in JSON, whose readers seldom hold UTF-8.
class Offsets {
 public:
  explicit Offsets(std::string_view text) {
    for (uint32_t i = 0; i < text.size(); ++i) {
      if ((text[i] & 0xC0) != 0x80) starts_.push_back(i);
    }
    starts_.push_back(text.size());
  }

  size_t in_characters(uint32_t bytes) const {
    return std::ranges::lower_bound(starts_, bytes) - starts_.begin();
  }

  uint32_t in_bytes(size_t characters) const {
    if (characters >= starts_.size()) throw Error{Code::damaged, "an offset lies past its text"};
    return starts_[characters];
  }

 private:
  std::vector<uint32_t> starts_;
};

double rounded(float points) { return std::round(points * 100.0) / 100; }

Json write(const Box& box) {
  return Json::array({rounded(box.x0), rounded(box.y0), rounded(box.x1), rounded(box.y1)});
}

Json write(const Page& page) {
  return {{"number", page.number},
          {"width", rounded(page.width)},
          {"height", rounded(page.height)},
          {"text_source", source_names.at(static_cast<size_t>(page.text_source))}};
}

Json write(const Warning& warning) {
  return {{"page", warning.page}, {"code", warning.code}, {"message", warning.message}};
}

Json write(const Cell& cell) {
  return {{"row", cell.row},           {"column", cell.column},
          {"row_span", cell.row_span}, {"column_span", cell.column_span},
          {"header", cell.header},     {"text", cell.text},
          {"page", cell.page},         {"box", write(cell.box)}};
}

Json write(const Span& span, const Offsets& offsets) {
  Json json = {{"begin", offsets.in_characters(span.begin)},
               {"end", offsets.in_characters(span.end)}};
  if (span.bold) json["bold"] = true;
  if (span.italic) json["italic"] = true;
  if (span.code) json["code"] = true;
  if (!span.link.empty()) json["link"] = span.link;
  if (!span.latex.empty()) json["latex"] = span.latex;
  return json;
}

Json write(const Block& block) {
  const Offsets offsets{block.text};
  Json json = {{"kind", to_string(block.kind)}};
  if (block.level != 0) json["level"] = block.level;
  if (!block.marker.empty()) json["marker"] = block.marker;
  json["text"] = block.text;
  json["places"] = Json::array();
  for (const Place& place : block.places) {
    json["places"].push_back({{"page", place.page},
                              {"box", write(place.box)},
                              {"begin", offsets.in_characters(place.begin)}});
  }
  for (const Span& span : block.spans) json["spans"].push_back(write(span, offsets));
  for (const Cell& cell : block.cells) json["cells"].push_back(write(cell));
  if (block.caption_of >= 0) json["caption_of"] = block.caption_of;
  if (!block.image_path.empty()) json["image_path"] = block.image_path;
  return json;
}

std::string compact(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// An element a line, so that a long document is never held as one tree.
template <class Element>
void append_list(std::string& out, std::string_view name, const std::vector<Element>& elements) {
  out += concat(",\n\"", name, "\":[");
  for (const Element& element : elements) {
    out += &element == elements.data() ? "\n" : ",\n";
    out += compact(write(element));
  }
  out += "]";
}

template <class Enum, size_t Count>
Enum read_name(const Parsed& json, const std::array<std::string_view, Count>& names) {
  const auto found = std::ranges::find(names, json.get<std::string>());
  if (found == names.end()) {
    throw Error{Code::mismatch, concat("the document uses the unknown name ", json.dump()),
                "upgrade Octavo"};
  }
  return static_cast<Enum>(found - names.begin());
}

const Parsed& list_in(const Parsed& json, const char* name) {
  static const Parsed none = Parsed::array();
  return json.contains(name) ? json.at(name) : none;
}

Box read_box(const Parsed& json) { return {json.at(0), json.at(1), json.at(2), json.at(3)}; }

// Renderers lay cells on a grid, which must be of a size that a page could hold.
void check_cells(const std::vector<Cell>& cells) {
  constexpr int max_rows = 10'000'000;
  constexpr int max_columns = 10'000;
  const Cell* previous = nullptr;
  for (const Cell& cell : cells) {
    const bool in_order =
        !previous || std::tie(previous->row, previous->column) < std::tie(cell.row, cell.column);
    if (!in_order || std::min(cell.row, cell.column) < 0 ||
        std::min(cell.row_span, cell.column_span) < 1 ||
        std::max(cell.row, cell.row_span) > max_rows ||
        std::max(cell.column, cell.column_span) > max_columns) {
      throw Error{Code::damaged, "a table's cells are out of order or out of range"};
    }
    previous = &cell;
  }
  // Empty cells are written out too, so a few far apart would fill the memory.
  constexpr int64_t free_slots = 100'000;
  constexpr int64_t slots_per_cell = 2000;
  if (int64_t{parsing::count_rows(cells)} * parsing::count_columns(cells) >
      free_slots + slots_per_cell * std::ssize(cells)) {
    throw Error{Code::damaged, "a table has far more rows and columns than cells"};
  }
}

Block read_block(const Parsed& json) {
  Block block{.kind = read_name<BlockKind>(json.at("kind"), kind_names),
              .level = json.value("level", 0),
              .marker = json.value("marker", ""),
              .text = json.at("text"),
              .caption_of = json.value("caption_of", -1),
              .image_path = json.value("image_path", "")};
  const Offsets offsets{block.text};
  for (const Parsed& place : json.at("places")) {
    block.places.push_back(
        {place.at("page"), read_box(place.at("box")), offsets.in_bytes(place.at("begin"))});
  }
  for (const Parsed& span : list_in(json, "spans")) {
    block.spans.push_back({offsets.in_bytes(span.at("begin")), offsets.in_bytes(span.at("end")),
                           span.value("bold", false), span.value("italic", false),
                           span.value("code", false), span.value("link", ""),
                           span.value("latex", "")});
  }
  for (const Parsed& cell : list_in(json, "cells")) {
    block.cells.push_back({cell.at("row"), cell.at("column"), cell.at("row_span"),
                           cell.at("column_span"), cell.at("header"), cell.at("text"),
                           cell.at("page"), read_box(cell.at("box"))});
  }
  check_cells(block.cells);
  return block;
}

Document read_document(const Parsed& json) {
  if (json.at("format") != format_name) throw Error{Code::damaged, "this JSON is not a document"};
  if (json.at("version").get<int>() > format_version) {
    throw Error{Code::mismatch,
                concat("the document has version ", json.at("version").dump(),
                       ", and this release reads up to ", format_version),
                "upgrade Octavo"};
  }
  Document document{.page_count = json.at("page_count")};
  json.at("metadata").get_to(document.metadata);
  json.at("options").get_to(document.options);
  for (const Parsed& page : json.at("pages")) {
    document.pages.push_back({page.at("number"), page.at("width"), page.at("height"),
                              read_name<TextSource>(page.at("text_source"), source_names)});
  }
  for (const Parsed& block : json.at("blocks")) document.blocks.push_back(read_block(block));
  for (const Parsed& warning : json.at("warnings")) {
    document.warnings.push_back({warning.at("page"), warning.at("code"), warning.at("message")});
  }
  return document;
}

}  // namespace

std::string_view to_string(BlockKind kind) { return kind_names.at(static_cast<size_t>(kind)); }

std::string to_json(const Document& document) {
  std::string out = concat("{\"format\":\"", format_name, "\",\"version\":", format_version,
                           ",\"page_count\":", document.page_count,
                           ",\n\"metadata\":", compact(document.metadata),
                           ",\n\"options\":", compact(document.options));
  append_list(out, "warnings", document.warnings);
  append_list(out, "pages", document.pages);
  append_list(out, "blocks", document.blocks);
  out += "}\n";
  return out;
}

Document document_from_json(std::string_view json) {
  try {
    return read_document(Parsed::parse(json));
  } catch (const Parsed::exception& error) {
    throw Error{Code::damaged, concat("the document's JSON is damaged: ", error.what())};
  }
}

}  // namespace octavo
