// Parts of a page as pixels.
#pragma once

#include <string>

#include "octavo/parse.h"
#include "parse/ocr/raster.h"
#include "parse/worker/transform.h"

namespace octavo::parsing {

// Both throw when the image would be past the limit.

// Without annotations, whose text is read from the PDF.
Raster render_grey(pdfium::Page* page, const View& view, const ParseLimits& limits);

std::string render_png(pdfium::Page* page, const Box& box, const ParseLimits& limits);

}  // namespace octavo::parsing
