// The columns of a table, and which of them each phrase stands in.
#pragma once

#include <span>
#include <vector>

#include "parse/tables/phrases.h"

namespace octavo::parsing::tables {

struct Column {
  float x0 = 0;  // Neighbours share a border.
  float x1 = 0;
  float text_x0 = 0;  // The reach of the phrases that stay inside it.
  float text_x1 = 0;
  float walled_share = 0;  // Of the table's lines, those with a ruling at this column's left.
};

// Also tells each phrase its columns, and cuts those that are really the neighbours of two.
std::vector<Column> find_columns(const Sheet& sheet, const Box& box, const Rulings& rulings,
                                 std::span<TextLine> lines);

// The index of the column at `x`, or of the nearest.
int column_at(std::span<const Column> columns, float x);

// Whether a ruling parts `column` from the one before it at the height `y`.
bool has_left_wall(const Rulings& rulings, const Column& column, float y);

// Whether `ruling`, which runs across, is as wide as `column` or its text.
bool crosses(const Ruling& ruling, const Column& column);

}  // namespace octavo::parsing::tables
