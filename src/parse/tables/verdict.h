// Decides whether a grid is a table.
#pragma once

#include "parse/tables/grid.h"

namespace octavo::parsing::tables {

bool is_table(Survey& survey, const Grid& grid);

}  // namespace octavo::parsing::tables
