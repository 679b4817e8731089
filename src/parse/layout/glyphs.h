// Repairs what producers do to single characters, so that each glyph left is one that a reader
// sees.
#pragma once

#include "parse/content.h"

namespace octavo::parsing {

// Drops glyphs that are drawn again over themselves, as shadows and imitated bold are, and puts
// accents that are drawn apart onto their letters.
void clean_glyphs(PageContent& content);

}  // namespace octavo::parsing
