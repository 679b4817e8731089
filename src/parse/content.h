// What a PDF draws, before any structure is found in it: the input of layout. Coordinates are those
// of Box: points from the top left corner of the page as it is shown.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "octavo/document.h"

namespace octavo::parsing {

inline constexpr uint32_t white_paint = 0xFFFFFF;
inline constexpr std::string_view ocr_font_name = "OCR";  // The font of the words that OCR adds.

struct Font {
  std::string name;  // Without the subset prefix.
  bool bold = false;
  bool italic = false;
  bool monospace = false;
};

// The way that text runs on the page: quarter turns clockwise from left-to-right. Right-to-left
// scripts count as `across`; vertical CJK counts as `down`.
enum class Flow : uint8_t { across, down, back, up, slanted };

// One visible character. Spaces are not glyphs.
struct Glyph {
  char32_t code = 0;
  Box box;             // The advance, by the font's ascent and descent: alike for a line's letters.
  float baseline = 0;  // y when the text runs across or back, else x.
  float size = 0;      // The em as shown, in points.
  uint32_t color = 0;  // 0xRRGGBB.
  int32_t tag = -1;    // Into PageContent::tags.
  uint16_t font = 0;   // Into PageContent::fonts.
  Flow flow = Flow::across;
  bool space_before = false;  // The PDF has a space, or a word gap, since the glyph drawn before.
};

// A horizontal or vertical stroke, or a filled rectangle thin enough to pass for one.
struct Rule {
  Box box;
};

// Anything else that is drawn, by its bounds.
struct Shape {
  enum class Kind : uint8_t { rectangle, path, image };
  Box box;
  Kind kind = Kind::path;
  uint32_t color = 0;  // 0xRRGGBB. An image has none.

  bool is_blank() const { return kind == Kind::rectangle && color == white_paint; }
  bool is_shade() const { return kind == Kind::rectangle && color != white_paint; }
};

struct Link {
  Box box;
  std::string target;
};

// An element of a tagged PDF's structure tree. Tags are in the tree's order, parents first.
struct Tag {
  std::string role;  // P, H1, LI, TD, Artifact and so on.
  int32_t parent = -1;
};

struct PageContent {
  Page page;
  std::vector<Glyph> glyphs;  // In the order drawn, but left to right within right-to-left runs.
  std::vector<Font> fonts;
  std::vector<Rule> rules;
  std::vector<Shape> shapes;
  std::vector<Link> links;
  std::vector<Tag> tags;
};

struct OutlineEntry {
  std::string title;
  int level = 1;
  int page = 0;  // 0 when the entry leads to no page.
};

}  // namespace octavo::parsing
