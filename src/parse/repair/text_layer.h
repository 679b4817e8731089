// A page's text as PDFium gives it, and the repairs that make it what content.h promises.
#pragma once

#include <vector>

#include "parse/content.h"

namespace octavo::parsing {

// How far a glyph's box reaches from its baseline, in ems. Fonts' own figures are too often wrong.
inline constexpr float ascent_em = 0.8F;
inline constexpr float descent_em = 0.2F;

inline bool is_sideways(Flow flow) { return flow == Flow::down || flow == Flow::up; }

// The glyph's extent along its line.
inline float advance(const Glyph& glyph) {
  return is_sideways(glyph.flow) ? glyph.box.y1 - glyph.box.y0 : glyph.box.x1 - glyph.box.x0;
}

// Sets the sides of the box that run along the line, from the baseline and the size.
inline void fit_to_baseline(Glyph& glyph) {
  if (glyph.flow == Flow::slanted) return;
  const bool top_comes_first = glyph.flow == Flow::across || glyph.flow == Flow::up;
  const float low = glyph.baseline - (top_comes_first ? ascent_em : descent_em) * glyph.size;
  (is_sideways(glyph.flow) ? glyph.box.x0 : glyph.box.y0) = low;
  (is_sideways(glyph.flow) ? glyph.box.x1 : glyph.box.y1) = low + glyph.size;
}

// Narrows the box to one of `count` equal shares along the line.
void keep_share(Glyph& glyph, size_t index, size_t count);

// A font that is used in several of these ways is listed once for each.
struct FontTraits {
  bool unmapped = false;   // The codes are the font's own, and need not be Unicode.
  bool invisible = false;  // As in the layer that an OCR program lays over a scan.
  bool type3 = false;      // Its stated size may be in any unit.
  bool garbled = false;    // The codes pass for Unicode, but are not these letters.
};

struct TextLayer {
  std::vector<Glyph> glyphs;
  std::vector<Font> fonts;
  std::vector<FontTraits> traits;  // One for each font.
  size_t zero_codes = 0;           // Characters with the code 0, which are no glyphs.
};

// Settles what each code means, U+FFFD where nothing tells. Finds garbled and monospace fonts, and
// the true size of Type 3 fonts.
void decode(TextLayer& layer);

// Keeps invisible text only where it stands in for a picture of itself.
void drop_hidden_text(TextLayer& layer, const Page& page, const std::vector<Shape>& shapes);

// Gives Chinese, Japanese and Korean that is written in columns the flow `down`.
void find_vertical_text(std::vector<Glyph>& glyphs);

// Puts lines that hold right-to-left letters in the order in which they stand. In a file that
// asks to be read from the right, PDFium has reordered every line.
void restore_visual_order(std::vector<Glyph>& glyphs, bool all_from_the_right);

}  // namespace octavo::parsing
