// Brackets and the like, which right-to-left text shows mirrored.
#pragma once

#include <span>

#include "parse/content.h"

namespace octavo::parsing {

// PDFium mirrors whatever follows a right-to-left letter, or begins a line that it reads from the
// right, and so turns one bracket of many a pair. This gives `codes`, a page's in PDFium's order,
// the values that the PDF has.
void undo_mirroring(std::span<char32_t> codes, bool all_from_the_right);

// Some writers give a mirrored glyph the code of its shape, and others that of its meaning. This
// finds which a page's does, and leaves the meanings. Each line is in the order in which it stands.
void settle_mirrors(std::span<const std::span<Glyph>> lines);

}  // namespace octavo::parsing
