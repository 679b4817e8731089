// Figures, and the debugger's pages, as PNG files. Both throw when the image would be past the
// limit.
#pragma once

#include <string>
#include <vector>

#include "parse/protocol.h"
#include "parse/worker/transform.h"

namespace octavo::parsing {

std::string render_png(pdfium::Page* page, const Box& box, const ParseLimits& limits);

// The page in few colours, which makes a small file, and then the same with the job's frames.
std::vector<std::string> render_page_pngs(pdfium::Page* page, const octavo::Page& shown,
                                          const PageJob& job, const ParseLimits& limits);

}  // namespace octavo::parsing
