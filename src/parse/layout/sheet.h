// A page's words of one flow, turned so that they read across. Every later stage works on a sheet,
// so none of them knows about rotated or vertical text.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "parse/basics/geometry.h"
#include "parse/content.h"

namespace octavo::parsing {

// Glyphs that were drawn one after another, touching, on one baseline. A superscript is a word of
// its own, so neighbouring words need not have a space between them.
struct Word {
  Box box;
  float baseline = 0;
  float size = 0;      // Of its largest glyph, rounded.
  uint32_t begin = 0;  // [begin, end) in PageContent::glyphs.
  uint32_t end = 0;

  uint32_t length() const { return end - begin; }
};

struct Typeface {
  uint32_t id = 0;  // Equal for fonts of one name, on any page.
  bool bold = false;
  bool italic = false;
  bool monospace = false;
  bool math = false;
  bool hangs = false;         // Of large operators and brackets, which hang from their baseline.
  std::string_view alphabet;  // The LaTeX command for its capitals, if they need one.
};

// All boxes here are in the sheet's coordinates; those in `content` are in the page's.
struct Sheet {
  const PageContent* content = nullptr;
  Flow flow = Flow::across;
  float width = 0;
  float height = 0;
  float body_size = 0;  // The size that most glyphs have.
  // In the order drawn. A stage that makes a block of some words removes them from here.
  std::vector<Word> words;
  std::vector<Rule> rules;
  std::vector<Shape> shapes;
  std::vector<Box> bars;            // Level rules, by their top edge.
  std::vector<Box> dots;            // Shapes as small and square as bullets, by their top edge.
  std::vector<Link> links;          // By their top edge.
  std::vector<Typeface> typefaces;  // One for each of the page's fonts.

  Box from_page(const Box& box) const;
  Box to_page(const Box& box) const;
  Place place(const Box& box) const { return {content->page.number, to_page(box)}; }

  // Whether a bullet is drawn, as a shape, just before the text in `box`.
  bool has_dot_before(const Box& box, float baseline, float em, bool right_to_left = false) const;

  std::span<const Glyph> glyphs(const Word& word) const {
    return std::span(content->glyphs).subspan(word.begin, word.length());
  }
  const Typeface& typeface(const Word& word) const { return typefaces[glyphs(word)[0].font]; }
};

// A sheet for each flow that has glyphs, the fullest first; at least one. Slanted glyphs are on
// none. The sheets point into `content`.
std::vector<Sheet> make_sheets(const PageContent& content);

// Sets the flags of `words`, a stretch of the sheet's own. There is a flag for each word there.
void flag_words(const Sheet& sheet, std::span<const Word> words, std::vector<bool>& flags);

// Removes the words whose flag is set and returns them, in the order drawn.
std::vector<Word> take_words(Sheet& sheet, const std::vector<bool>& taken);

// The word's characters in the order drawn.
std::string spell_word(const Sheet& sheet, const Word& word);

Box bounds(std::span<const Word> words);

}  // namespace octavo::parsing
