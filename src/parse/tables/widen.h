// How many columns a heading or a cell stands over.
#pragma once

#include "parse/tables/grid.h"

namespace octavo::parsing::tables {

// Gives phrases the empty columns beside them that rulings or centring show to be theirs.
void widen_phrases(Grid& grid);

}  // namespace octavo::parsing::tables
