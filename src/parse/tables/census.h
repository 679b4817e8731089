// What the cells of a grid hold, in the counts that tell whether it is a table.
#pragma once

#include <vector>

#include "parse/layout/patterns.h"
#include "parse/tables/grid.h"

namespace octavo::parsing::tables {

// Counts over cells.
struct Tally {
  int cells = 0;
  int numbers = 0;
  int marks = 0;
  int crowded = 0;  // Have numbers side by side, which a column should have parted.
  int aligned = 0;  // Share an edge or their middle with the cell above.
  int flush = 0;    // Share their left edge with it.
  int phrases = 0;
  int long_phrases = 0;

  bool is_numeric() const { return numbers > 0 && numbers * 2 >= cells - marks; }
  bool is_wordy() const { return long_phrases * 2 > phrases; }
};

struct Census {
  std::vector<Tally> columns;
  Tally all;
  int full_rows = 0;  // With two cells or more.
  float filled_share = 0;
  float math_share = 0;  // Of the words, as is the next.
  float monospace_share = 0;
  bool among_typeset_text = false;
  // A table's caption above or just below, or else a figure's.
  CaptionLabel::Kind caption = CaptionLabel::Kind::none;

  bool has_table_caption() const { return caption == CaptionLabel::Kind::table; }
  bool is_dense() const { return filled_share > 0.75F && full_rows >= 3; }
};

Census take_census(Survey& survey, const Grid& grid);

}  // namespace octavo::parsing::tables
