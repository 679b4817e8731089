// Finds where text stands in columns, with no help from rulings.
#pragma once

#include <vector>

#include "parse/tables/survey.h"

namespace octavo::parsing::tables {

// Stretches of a line that could be a row: free phrases side by side, none of them in a paragraph.
// From the top.
std::vector<Box> find_row_seeds(const Survey& survey);

// `seed` with the lines above and below it that keep to its columns.
Box grow_from_seed(Survey& survey, const Box& seed);

// The same for a ruled region, whose header, labels or last rows may lie outside its rulings.
Box grow_past_rulings(Survey& survey, const Box& region);

}  // namespace octavo::parsing::tables
