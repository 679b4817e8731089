// What the order of drawing says about rows. Nearly every producer draws a table cell by cell and
// row by row; scans and files whose text was sorted go line by line, and a few go column by column.
#pragma once

#include <span>
#include <vector>

#include "parse/tables/phrases.h"

namespace octavo::parsing::tables {

struct DrawingOrder {
  // For each line, whether all the lines above it were drawn before it and those below.
  std::vector<bool> breaks;
  bool by_rows = false;
  // Positive if sentences are seen to go on in their cell before the next cell is drawn, negative
  // if after it.
  int by_cells = 0;

  // Whether the cells of several lines are drawn together from this line on.
  bool opens_group(size_t line) const {
    return by_rows && breaks[line] && line + 1 < breaks.size() && !breaks[line + 1];
  }
};

// The phrases of `lines` know their columns.
DrawingOrder find_drawing_order(std::span<const TextLine> lines, size_t header_lines);

}  // namespace octavo::parsing::tables
