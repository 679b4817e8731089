// A block as one page sees it, with the few measurements that the document-wide stages need.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "octavo/document.h"
#include "parse/labels.h"

namespace octavo::parsing {

// How most of a line or block is set.
struct Style {
  float size = 0;
  uint32_t color = 0;
  uint32_t font = 0;  // Typeface::id.
  bool bold = false;
  bool italic = false;
  bool capitals = false;
  bool monospace = false;

  auto operator<=>(const Style&) const = default;
};

// A row that stands apart above or below everything else on its page.
enum class Edge : uint8_t { none, top, bottom };

struct Draft {
  Block block;
  const char* reason = "";  // Why it has its kind: a literal, for people.
  Verdict verdict;          // That of its first line.
  Style style;
  int line_count = 0;
  float indent = 0;       // From its column's leading edge to its first line, in points.
  float space_above = 0;  // White to the neighbour in its column, in ems beyond the usual leading.
  float space_below = 0;
  float text_indent = 0;  // Likewise to a list item's text, after its marker.
  int stated_level = 0;   // A heading's level in the tags or the outline.
  Edge edge = Edge::none;
  bool underlined = false;  // Its one line, from end to end.
  bool first_line_indented = false;
  bool last_line_full = false;
  bool opens_column = false;   // No running text is above it in its column.
  bool starts_raised = false;  // With a superscript.
  bool in_top_margin = false;  // Higher than running text begins on ordinary pages.
  bool turned = false;         // Runs another way than most of its page.
  bool artifact = false;       // Tagged as no part of the content.
  bool spread = false;         // Has gaps wider than any between words, as a form's row does.

  void set_kind(BlockKind kind, const char* why) {
    block.kind = kind;
    reason = why;
  }
  bool is_judged(Label label) const {
    return verdict.judge != Judge::rules && verdict.label == label;
  }
  int page() const { return block.places.front().page; }
  const Box& box() const { return block.places.front().box; }
};

// A table or figure: finished before the columns are found, and then placed among them.
struct Inset {
  Box box;  // On its sheet.
  Draft draft;
};

// What is kept of a page until the whole document has been read.
struct PageLayout {
  Page page;
  std::vector<Draft> drafts;  // In reading order.
};

}  // namespace octavo::parsing
