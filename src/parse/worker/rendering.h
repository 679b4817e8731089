// Parts of a page as pixels.
#pragma once

#include <vector>

#include "octavo/parse.h"
#include "parse/basics/raster.h"
#include "parse/worker/transform.h"

namespace octavo::parsing {

// All throw when the image would be past the limit.

// By rows. A pixel is grey, or blue, green and red. `flags` are PDFium's.
std::vector<uint8_t> render_pixels(pdfium::Page* page, const View& view, int channels,
                                   const ParseLimits& limits, int flags = 0);

// Without annotations, whose text is read from the PDF.
Raster render_grey(pdfium::Page* page, const View& view, const ParseLimits& limits);

PageImage render_colour(pdfium::Page* page, const View& view, const ParseLimits& limits);

}  // namespace octavo::parsing
