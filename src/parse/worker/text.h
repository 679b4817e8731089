// A page's text layer as glyphs.
#pragma once

#include <span>

#include "parse/repair/text_layer.h"
#include "parse/worker/objects.h"
#include "parse/worker/tags.h"

namespace octavo::parsing {

// Leaves out what is clipped away or off the page.
TextLayer read_text(pdfium::Page* page, std::span<const PlacedObject> objects, PageTags& tags,
                    bool all_from_the_right);

}  // namespace octavo::parsing
