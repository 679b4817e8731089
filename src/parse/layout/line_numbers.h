// The numbers beside the lines of a listing, a transcript or a manuscript.
#pragma once

#include <vector>

#include "parse/layout/draft.h"
#include "parse/layout/sheet.h"

namespace octavo::parsing {

// Removes them from `sheet`.
std::vector<Draft> take_line_numbers(Sheet& sheet);

}  // namespace octavo::parsing
