// Phrases were cut before anything was known of their table. These cut and join them again: the
// first two before its columns are found, and the others after.
#pragma once

#include <span>

#include "parse/tables/columns.h"

namespace octavo::parsing::tables {

// Narrow padding leaves less between two cells than a gap that is sure to part them, but more than
// a space. Phrases that turn out to share a cell are joined again.
void cut_at_wide_spaces(const Sheet& sheet, TextLine& line);

// A justified line of a cell is drawn in one go with even spaces, and then its next line is. The
// last cells of a row may be drawn so too, but line up with their neighbours.
void join_justified(const Rulings& rulings, std::span<TextLine> lines, size_t line);

// Cuts the phrases that are really the neighbours of two columns.
void cut_at_borders(const Sheet& sheet, std::span<const Column> columns, TextLine& line);

// Justified text leaves gaps inside a cell that are as wide as those between cells.
void join_in_cells(TextLine& line);

}  // namespace octavo::parsing::tables
