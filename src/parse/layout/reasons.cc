// A stage records the rule that gave a draft its kind. This adds what the rule went by.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "parse/basics/cells.h"
#include "parse/layout/patterns.h"
#include "parse/layout/stages.h"

namespace octavo::parsing {
namespace {

std::string size_in_words(float size) {
  std::array<char, 32> digits{};
  char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), size).ptr;
  return std::string(digits.data(), end) + " pt";
}

std::string type_in_words(const Style& style) {
  return concat(size_in_words(style.size), style.bold ? " bold" : "", style.italic ? " italic" : "",
                style.monospace ? " monospace" : "", style.capitals ? " capitals" : "");
}

std::string contrast_in_words(const Draft& draft, const Style& body) {
  const Style& style = draft.style;
  if (style.font == 0) {  // Of a stamp, only the size is measured.
    return concat(size_in_words(style.size), " against ", size_in_words(body.size), " body text");
  }
  if (style == body && !draft.underlined) return concat("in the body type, ", type_in_words(body));
  const bool other_font = style.font != body.font && style.bold == body.bold &&
                          style.italic == body.italic && style.monospace == body.monospace;
  return concat(type_in_words(style), draft.underlined ? ", underlined," : "",
                other_font ? " in another font" : "",
                style.color != body.color ? " in another colour" : "", " against ",
                type_in_words(body), " body text");
}

std::string verdict_in_words(const Verdict& verdict) {
  std::string label{label_names[static_cast<size_t>(verdict.label)]};
  std::ranges::replace(label, '_', ' ');
  const auto percent = [](float chance) { return concat(" (", std::lround(100 * chance), "%)"); };
  const bool doubted = !is_heading(verdict.label) && verdict.heading_chance >= 0.05F;
  return concat(verdict.judge == Judge::model ? "the model" : "the detector", " says ", label,
                percent(verdict.confidence),
                doubted ? " or heading" + percent(verdict.heading_chance) : "");
}

std::string level_in_words(const Draft& draft) {
  const std::string level = concat("level ", draft.block.level);
  if (draft.block.kind != BlockKind::heading) return level + " by its indent";
  if (draft.stated_level > 0) {
    return concat(level, " from its depth of ", draft.stated_level, " in the outline or tags");
  }
  return concat(level, " by its ", section_number(draft.block.text) ? "number and its " : "",
                "type among the headings");
}

std::string grid_in_words(std::span<const Cell> cells) {
  int header_rows = 0;
  for (const Cell& cell : cells) {
    if (cell.header) header_rows = std::max(header_rows, cell.row + 1);
  }
  return concat(count_rows(cells), " by ", count_columns(cells), " cells, with ", header_rows,
                header_rows == 1 ? " header row" : " header rows");
}

}  // namespace

std::string explain(const Draft& draft, const Style& body) {
  const Block& block = draft.block;
  std::string text = draft.reason;
  if (draft.verdict.judge != Judge::rules) text += "; " + verdict_in_words(draft.verdict);
  if (draft.line_count > 0 && body.size > 0) text += "; " + contrast_in_words(draft, body);
  if (!block.cells.empty()) text += "; " + grid_in_words(block.cells);
  if (block.level > 0) text += "; " + level_in_words(draft);
  if (block.kind == BlockKind::caption && block.caption_of < 0) {
    text += "; no figure or table was found near it";
  }
  if (block.places.size() > 1) text += concat("; joined from ", block.places.size(), " parts");
  return text;
}

}  // namespace octavo::parsing
