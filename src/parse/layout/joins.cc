#include "parse/basics/characters.h"
#include "parse/basics/geometry.h"
#include "parse/basics/strings.h"
#include "parse/layout/patterns.h"
#include "parse/layout/stages.h"
#include "parse/layout/text.h"
#include "parse/tables/tables.h"

namespace octavo::parsing {
namespace {

// No part of the flow of its page. A lone line at the edge may be a running head that is unproven.
bool is_aside(const Draft& draft) {
  const BlockKind kind = draft.block.kind;
  const bool head = draft.edge != Edge::none && kind == BlockKind::paragraph &&
                    !ends_sentence(draft.block.text) && is_upper(first_character(draft.block.text));
  return is_furniture(kind) || kind == BlockKind::footnote || draft.turned || head;
}

// What a paragraph may flow around.
bool floats(const Draft& draft) {
  const BlockKind kind = draft.block.kind;
  return is_aside(draft) || kind == BlockKind::caption || kind == BlockKind::figure ||
         kind == BlockKind::table;
}

bool says_continued(std::string_view text) {
  return text.size() < 200 && contains(comparable(text), "continued");
}

// Whether `next` stands in a later column than the end of `open`, or on the page after it.
bool is_across_break(const Draft& open, const Draft& next) {
  const Place& end = open.block.places.back();
  if (next.page() != end.page) return next.page() == end.page + 1;
  return next.box().y0 < end.box.y1 && overlap_x(next.box(), end.box) < 0;
}

bool text_continues(const Draft& open, const Draft& next, bool interrupted) {
  const BlockKind kind = open.block.kind;
  if (kind != BlockKind::paragraph && kind != BlockKind::list_item) return false;
  if (next.block.kind != BlockKind::paragraph) return false;
  if (!within(open.style.size, next.style.size, 0.05F) || open.spread || next.spread) return false;
  if (ends_sentence(open.block.text) || next.page() > open.block.places.back().page + 1)
    return false;
  const char32_t first = first_character(next.block.text);
  if (!open.last_line_full) {  // Ragged text may end a line well short of the edge.
    return open.line_count > 1 && is_lower(first) && is_lower(last_character(open.block.text)) &&
           open.style == next.style && is_across_break(open, next);
  }
  if (is_lower(first)) return interrupted || next.opens_column || is_across_break(open, next);
  return is_across_break(open, next) && !next.first_line_indented && open.line_count > 1 &&
         open.style.font == next.style.font && !open.block.text.ends_with(':');
}

bool code_continues(const Draft& open, const Draft& next) {
  return open.block.kind == BlockKind::code && next.block.kind == BlockKind::code &&
         is_across_break(open, next);
}

// A chapter's number in large type, on a line above its title.
bool numbers_heading(const Draft& open, const Draft& next) {
  return open.block.kind == BlockKind::paragraph && next.block.kind == BlockKind::heading &&
         open.page() == next.page() && open.style.size >= 0.9F * next.style.size &&
         open.space_below < 2.5F && parse_numeral(open.block.text);
}

// The first line of a title may stand so high that it was taken for a row of its own.
bool heading_continues(const Draft& open, const Draft& next) {
  return open.block.kind == BlockKind::heading && next.block.kind == BlockKind::heading &&
         open.page() == next.page() && next.opens_column && open.style == next.style &&
         open.stated_level + next.stated_level == 0 && overlap_x(open.box(), next.box()) > 0 &&
         overlap_y(open.box(), next.box()) > -0.6F * open.style.size &&
         !section_number(open.block.text) && !section_number(next.block.text);
}

bool continues(const Draft& open, const Draft& next, bool interrupted) {
  return text_continues(open, next, interrupted) ||
         (!interrupted && (code_continues(open, next) || numbers_heading(open, next) ||
                           heading_continues(open, next)));
}

void join(Draft& open, const Draft& next) {
  Block& block = open.block;
  if (next.block.kind == BlockKind::heading) {
    open.set_kind(BlockKind::heading, next.reason);
    open.stated_level = next.stated_level;
    block.level = next.block.level;
    block.spans.clear();
  }
  uint32_t begin = block.text.size() + 1;
  if (block.kind == BlockKind::code) {
    block.text += '\n' + next.block.text;
  } else {
    begin = append_line(block, next.block.text, next.block.spans);
  }
  block.places.push_back({next.page(), next.box(), begin});
  open.line_count += next.line_count;
  open.last_line_full = next.last_line_full;
}

}  // namespace

void join_continued(std::vector<Draft>& drafts, bool merge_tables) {
  size_t kept = 0;
  Draft* text = nullptr;   // The latest block that does not float.
  Draft* table = nullptr;  // The latest table, while nothing that counts has followed it.
  bool interrupted = false;
  for (Draft& draft : drafts) {
    const BlockKind kind = draft.block.kind;
    if (merge_tables && kind == BlockKind::table && table &&
        draft.page() == table->block.places.back().page + 1 &&
        continue_table(table->block, draft.block)) {
      continue;
    }
    if (text && !floats(draft) && continues(*text, draft, interrupted)) {
      join(*text, draft);
      interrupted = false;
      table = nullptr;
      continue;
    }
    const bool captioned_code = kind == BlockKind::code && &draft != &drafts.back() &&
                                (&draft + 1)->block.kind == BlockKind::caption;
    Draft& placed = drafts[kept++];
    if (&placed != &draft) placed = std::move(draft);
    if (is_aside(placed)) continue;

    if (!table || !says_continued(placed.block.text))
      table = kind == BlockKind::table ? &placed : nullptr;
    interrupted = floats(placed) || captioned_code;
    if (!interrupted) text = &placed;
  }
  drafts.resize(kept);
}

}  // namespace octavo::parsing
