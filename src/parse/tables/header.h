// Which lines head a table, and how many columns each heading stands over.
#pragma once

#include "parse/tables/grid.h"

namespace octavo::parsing::tables {

// 0 if the table begins with data, as one that goes on from another page may.
size_t count_header_lines(const Sheet& sheet, const Grid& grid);

// Gives phrases the empty columns beside them that rulings or centring show to be theirs.
void widen_phrases(Grid& grid);

}  // namespace octavo::parsing::tables
