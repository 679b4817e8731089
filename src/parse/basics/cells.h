// The size of the grid that a table's cells lie on.
#pragma once

#include <algorithm>
#include <span>

#include "octavo/document.h"

namespace octavo::parsing {

inline int count_rows(std::span<const Cell> cells) {
  int rows = 0;
  for (const Cell& cell : cells) rows = std::max(rows, cell.row + cell.row_span);
  return rows;
}

inline int count_columns(std::span<const Cell> cells) {
  int columns = 0;
  for (const Cell& cell : cells) columns = std::max(columns, cell.column + cell.column_span);
  return columns;
}

}  // namespace octavo::parsing
