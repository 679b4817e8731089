// Finds where text stands in columns, with no help from rulings.
#pragma once

#include <vector>

#include "parse/tables/survey.h"

namespace octavo::parsing::tables {

// Stretches of a line that could be a row: free phrases side by side, none of them in a paragraph.
// From the top.
std::vector<Box> find_row_seeds(const Survey& survey);

// `region` with the lines above and below it that keep to its columns, and the columns beside it
// that keep to its rows. It takes more to go past the rulings of one that is `ruled`.
Box grow_region(Survey& survey, Box region, bool ruled);

}  // namespace octavo::parsing::tables
