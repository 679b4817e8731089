// Text that lies over a page or beside it, and is set aside before the page is read.
#pragma once

#include <vector>

#include "parse/layout/draft.h"
#include "parse/layout/sheet.h"

namespace octavo::parsing {

// Removes watermarks and all slanted text, which is read in the order drawn.
std::vector<Draft> take_stamps(PageContent& content);

// Removes the numbers beside the lines of a listing, a transcript or a manuscript.
std::vector<Draft> take_line_numbers(Sheet& sheet);

}  // namespace octavo::parsing
