// A grid that has proved to be a table, as a block with its cells.
#pragma once

#include "parse/layout/draft.h"
#include "parse/tables/grid.h"

namespace octavo::parsing::tables {

Inset make_inset(const Sheet& sheet, const Grid& grid);

}  // namespace octavo::parsing::tables
