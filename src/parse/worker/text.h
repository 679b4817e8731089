// A page's text layer as glyphs.
#pragma once

#include <span>

#include "parse/content.h"
#include "parse/worker/objects.h"
#include "parse/worker/tags.h"

namespace octavo::parsing {

// Fills the glyphs and fonts of `content`. A character with no known meaning becomes U+FFFD.
void read_text(pdfium::Page* page, std::span<const PlacedObject> objects, PageTags& tags,
               PageContent& content);

}  // namespace octavo::parsing
