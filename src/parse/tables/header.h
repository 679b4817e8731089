// Which lines head a table.
#pragma once

#include "parse/tables/grid.h"

namespace octavo::parsing::tables {

// 0 if the table begins with data, as one that goes on from another page may.
size_t count_header_lines(const Sheet& sheet, const Grid& grid);

}  // namespace octavo::parsing::tables
