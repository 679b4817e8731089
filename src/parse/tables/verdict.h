// Tells tables from the other things that stand in rows and columns: charts, columns of prose,
// lists, contents, formulas and code.
#pragma once

#include "parse/tables/grid.h"

namespace octavo::parsing::tables {

// What a region was found by. Alignment alone is weaker evidence, so more is asked of the text.
enum class Evidence : uint8_t { rulings, alignment };

bool is_table(Survey& survey, const Grid& grid, Evidence evidence);

}  // namespace octavo::parsing::tables
