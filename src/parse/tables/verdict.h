// Tells tables from the other things that stand in rows and columns: charts, columns of prose,
// lists, contents, formulas and code.
#pragma once

#include "parse/tables/grid.h"

namespace octavo::parsing::tables {

bool is_table(Survey& survey, const Grid& grid);

}  // namespace octavo::parsing::tables
