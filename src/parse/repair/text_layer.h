// A page's text as PDFium gives it, and the repairs that make it what content.h promises.
#pragma once

#include <vector>

#include "parse/content.h"

namespace octavo::parsing {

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
