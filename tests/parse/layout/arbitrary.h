// Makes pages out of any bytes, and checks what must hold of the layout of any pages.
#pragma once

#include <unicode/uchar.h>

#include <array>
#include <map>
#include <set>
#include <span>

#include "parse/basics/geometry.h"
#include "parse/layout/glyphs.h"
#include "parse/layout/typesetter.h"

namespace octavo::parsing {

// Reads bytes as drawing commands, so that most inputs make something like a page.
class ArbitraryDocument {
 public:
  explicit ArbitraryDocument(std::span<const uint8_t> bytes) : bytes_(bytes) {
    add_page();
    while (!bytes_.empty()) run_command();
  }

  std::vector<Typesetter> pages;
  std::vector<OutlineEntry> outline;
  std::vector<Region> regions;  // As if a detector had found them on every page.

 private:
  // clang-format off
  static constexpr auto phrases = std::to_array<std::string_view>({
      "the quick brown fox jumps over it ", "Words end here. ", "Introduction", "Abstract", "exam-\n",
      "ple ", "and ", "• ", "- ", "1. ", "2.1 ", "(a) ", "[3] ", "IV. ", "Chapter 7 ", "12", "3.50 ",
      "Figure 2: ", "Table 1. ", ". . . . . . 9\n", "x = α + 1 ", "(4)", "םולש (םלוע) ", "ابحرم ",
      "日本語の文。", "第三章", "e\u0301", "´", "\u00AD\n", "https://a.example/\n", "{};", "<a>[b](c)`*$&", "∑√(", "\U0001D465",
      "\n", "\n", "\n\n", "      "});
  // clang-format on
  static constexpr std::array sizes{10.F, 10.F, 10.F, 10.F, 7.F, 12.F, 16.F, 40.F, 0.01F, 3000.F};

  uint8_t next() {
    if (bytes_.empty()) return 0;
    const uint8_t byte = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return byte;
  }
  float coordinate() {
    const uint8_t byte = next();
    return byte == 255 ? 1e5F : byte == 254 ? -1e5F : byte * 3.2F;
  }
  Box box() {
    const float x = coordinate();
    const float y = coordinate();
    return {x, y, x + next() * 2.0F, y + next()};
  }
  std::string_view phrase() { return phrases[next() % phrases.size()]; }

  void add_page() {
    pages.emplace_back(pages.empty() ? 1 : pages.back().content.page.number + 1 + next() / 250);
    pages.back().content.tags = {{"P"},       {"H2"},    {"Artifact"}, {"LI"},
                                 {"Span", 1}, {"Table"}, {"TR", 5},    {"TD", 6},
                                 {"TD", 6},   {"TR", 5}, {"TD", 9},    {"Watermark"}};
  }

  void add_rule() {
    Box drawn = box();
    next() % 2 == 0 ? drawn.x1 = drawn.x0 + 0.5F : drawn.y1 = drawn.y0 + 0.5F;
    pages.back().content.rules.push_back({drawn});
  }

  // Chance alone would seldom put phrases in rows and columns.
  void add_grid() {
    Typesetter& page = pages.back();
    const Box corner = box();
    const int rows = 2 + next() % 6;
    const int columns = 2 + next() % 4;
    const float pitch = 40 + next() % 64;
    const float right = corner.x0 + columns * pitch;
    const uint8_t rulings = next();
    for (int row = 0; row <= rows; ++row) {
      const float y = corner.y0 + 16 * row;
      if ((rulings >> row & 1) != 0 || rulings > 160)
        page.content.rules.push_back({{corner.x0, y, right, y + 0.5F}});
      for (int column = 0; column <= columns && row < rows; ++column) {
        const float x = corner.x0 + column * pitch;
        if (rulings > 128) page.content.rules.push_back({{x, y, x + 0.5F, y + 16}});
        if (column < columns) page.at(x + 3, y + 12, next() % 2 == 0 ? "3.50" : phrase(), type_);
      }
    }
  }

  void add_region() {
    regions.push_back({box(), static_cast<Label>(next() % label_names.size()), next() / 255.0F});
  }

  void disturb_last_glyphs() {
    std::vector<Glyph>& glyphs = pages.back().content.glyphs;
    const size_t count = std::min<size_t>(next() % 16, glyphs.size());
    const auto flow = static_cast<Flow>(next() % 5);
    const float lift = next() % 8;
    for (Glyph& glyph : std::span(glyphs).last(count)) {
      glyph.flow = flow;
      glyph.baseline -= lift;
    }
  }

  void run_command() {
    Typesetter& page = pages.back();
    const uint8_t command = next();
    switch (command % 32) {
      case 0:
      case 1:
      case 2: {
        const Box start = box();
        page.at(start.x0, start.y0, phrase(), type_);
        break;
      }
      case 3:
        type_ = {sizes[next() % sizes.size()], static_cast<Face>(next() % 8 % 5), next() % 13 - 1};
        break;
      case 4:
        type_ = {};
        break;
      case 5:
        add_rule();
        break;
      case 6:
        page.content.shapes.push_back({box(), static_cast<Shape::Kind>(next() % 3),
                                       next() % 3 * (white_paint / 3) + white_paint / 3});
        break;
      case 7:
        page.content.links.push_back({box(), "https://a.example"});
        break;
      case 8:
        disturb_last_glyphs();
        break;
      case 9:
        outline.push_back({std::string(phrase()), next() % 9, page.content.page.number});
        break;
      case 10:
        if (command < 64) add_page();
        if (command > 224) page.turn();
        if (command >= 64 && command < 160) add_grid();
        if (command >= 160 && command <= 224) add_region();
        break;
      default:
        page.then(phrase(), type_);
    }
  }

  std::span<const uint8_t> bytes_;
  Type type_;
};

inline void tally(std::map<char32_t, int>& counts, char32_t code, int step) {
  if (code == ' ' || code == '\n') return;
  counts[code] += step;
}

inline bool has_orderly_cells(const Block& table) {
  std::set<std::pair<int, int>> slots;
  for (const Cell& cell : table.cells) {
    if (cell.text.empty() || width(cell.box) < 0 || height(cell.box) < 0) return false;
    for (int slot = 0; slot < cell.row_span * cell.column_span; ++slot) {
      const int row = cell.row + slot / cell.column_span;
      if (!slots.emplace(row, cell.column + slot % cell.column_span).second) return false;
    }
  }
  return std::ranges::is_sorted(table.cells, {},
                                [](const Cell& cell) { return std::pair(cell.row, cell.column); });
}

inline std::string block_fault(const Block& block, std::span<const Block> blocks) {
  const auto is_boundary = [&block](uint32_t at) {
    return at <= block.text.size() && !U8_IS_TRAIL(block.text[at]);
  };
  uint32_t from = 0;
  for (const Span& span : block.spans) {
    if (span.begin < from || span.end <= span.begin) return "spans are out of order";
    if (!is_boundary(span.begin) || !is_boundary(span.end)) return "a span cuts a character";
    from = span.end;
    for (size_t at = 0; at < span.latex.size(); ++at) {
      const std::string_view rest = std::string_view(span.latex).substr(at);
      if (is_one_of(rest[0], U"`*$&\n") || rest.starts_with("](") ||
          (rest[0] == '<' && !rest.starts_with("< "))) {
        return "LaTeX could be taken for markup: " + span.latex;
      }
    }
  }
  if (!has_orderly_cells(block)) return "cells overlap or are out of order";
  if (block.places.empty() || !std::ranges::is_sorted(block.places, {}, &Place::begin) ||
      !is_boundary(block.places.back().begin)) {
    return "places are missing or out of order";
  }
  const bool ranked = block.kind == BlockKind::heading || block.kind == BlockKind::list_item ||
                      block.kind == BlockKind::contents;
  if (ranked != (block.level > 0)) return "the level does not suit the kind";
  if (block.kind != BlockKind::code && block.text.find('\n') != std::string::npos) {
    return "a line break is left in running text";
  }
  if (block.caption_of >= std::ssize(blocks)) return "a caption is tied to nothing";
  return "";
}

// The first promise that the layout of `document` breaks, or nothing.
inline std::string find_fault(const ArbitraryDocument& document, bool by_model) {
  const Judges judges{.model = by_model,
                      .regions = document.regions,
                      .regions_in_order = document.regions.size() % 2 == 1};
  std::map<char32_t, int> counts;
  for (const Typesetter& page : document.pages) {
    PageContent visible = page.content;
    clean_glyphs(visible);
    for (const Glyph& glyph : visible.glyphs) tally(counts, glyph.code, 1);
  }
  const std::vector<Block> blocks = lay_out(document.pages, document.outline, false, judges);
  for (const Block& block : blocks) {
    if (std::string fault = block_fault(block, blocks); !fault.empty()) return fault;
    std::string all = block.marker + block.text;
    for (const Cell& cell : block.cells) all += cell.text;
    for (std::string_view rest = all; !rest.empty();) tally(counts, take_first(rest), -1);
  }
  const bool has_table = std::ranges::count(blocks, BlockKind::table, &Block::kind) > 0;
  for (const auto& [code, count] : counts) {
    // Line-end hyphens may go, as may the leader dots and typed rules of a table.
    const bool may_go = is_hyphen(code) || (has_table && is_one_of(code, U".="));
    if (count == 0 || (count > 0 && may_go)) continue;
    std::string fault = count > 0 ? "lost: " : "repeated: ";
    append_utf8(fault, code);
    return fault;
  }
  // Joined tables lose their repeated headers, so their characters are not counted.
  if (!has_table || document.pages.size() == 1) return "";
  const std::vector<Block> joined = lay_out(document.pages, document.outline, true, judges);
  for (const Block& block : joined) {
    if (std::string fault = block_fault(block, joined); !fault.empty()) return fault;
  }
  return "";
}

}  // namespace octavo::parsing
