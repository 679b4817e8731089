// Gathers the phrases of a table into cells, and finds those that span rows.
#pragma once

#include "parse/tables/grid.h"

namespace octavo::parsing::tables {

// Every phrase is in exactly one, and no two overlap.
std::vector<GridCell> find_cells(const Grid& grid);

}  // namespace octavo::parsing::tables
