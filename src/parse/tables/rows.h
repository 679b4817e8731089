// Which lines of a table begin a row, and which go on with the cells above them.
#pragma once

#include "parse/tables/grid.h"

namespace octavo::parsing::tables {

// Every line is in exactly one.
std::vector<Row> find_rows(const Grid& grid);

// Whether the wording shows that `below` goes on with the sentence or name in `above`.
bool reads_on(const Phrase& above, const Phrase& below);

}  // namespace octavo::parsing::tables
