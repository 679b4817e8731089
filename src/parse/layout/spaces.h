// Decides where words part. A PDF's own spaces are often missing, and those that are guessed for it
// stand between the letters of a spaced-out title and after every subscript.
#pragma once

#include <span>

#include "parse/content.h"

namespace octavo::parsing {

// Corrects Glyph::space_before by the gaps between the glyphs.
void settle_spaces(std::span<Glyph> glyphs);

}  // namespace octavo::parsing
