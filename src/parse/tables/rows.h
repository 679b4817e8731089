// The rows of a table: its rulings, and the breaks between its lines that deserve to join them.
#pragma once

#include "parse/tables/grid.h"

namespace octavo::parsing::tables {

// Every line is in exactly one.
std::vector<Row> find_rows(const Grid& grid);

}  // namespace octavo::parsing::tables
