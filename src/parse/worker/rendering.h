// Parts of a page as pixels.
#pragma once

#include <string>

#include "octavo/parse.h"
#include "parse/basics/raster.h"
#include "parse/protocol.h"
#include "parse/worker/transform.h"

namespace octavo::parsing {

// All throw when the image would be past the limit.

// Without annotations, whose text is read from the PDF.
Raster render_grey(pdfium::Page* page, const View& view, const ParseLimits& limits);

PageImage render_colour(pdfium::Page* page, const View& view, const ParseLimits& limits);

std::string render_png(pdfium::Page* page, const Box& box, const ParseLimits& limits);

// The page in few colours, which makes a small file, and then the same with the job's frames.
std::vector<std::string> render_page_pngs(pdfium::Page* page, const octavo::Page& shown,
                                          const PageJob& job, const ParseLimits& limits);

}  // namespace octavo::parsing
