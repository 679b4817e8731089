// Which lines begin a row and which go on with the cells above them, where no ruling tells.
#pragma once

#include <optional>
#include <vector>

#include "parse/tables/drawing_order.h"
#include "parse/tables/grid.h"

namespace octavo::parsing::tables {

// Whether the wording shows that `below` goes on with the sentence or name in `above`.
bool reads_on(const Phrase& above, const Phrase& below);

// The lowest phrase so far in each column of the row that is being gathered.
class OpenRow {
 public:
  explicit OpenRow(size_t columns) : lowest_(columns) {}

  void clear();
  void add(const TextLine& line);
  const Phrase* above(const Phrase& phrase) const;
  bool is_label_only() const;
  int32_t row_tag() const { return row_tag_; }

 private:
  std::vector<const Phrase*> lowest_;
  int32_t row_tag_ = -1;
};

class RowSplitter {
 public:
  RowSplitter(const Grid& grid, const DrawingOrder& order);

  // `band` is the lines of the body between two rulings.
  std::vector<Row> split(const Row& band);

 private:
  struct Stacking;

  float pitch_em(size_t below) const;
  float find_tight_pitch() const;
  Stacking compare(const TextLine& line) const;

  // Whether the line `at` goes on with the open row, by ever weaker evidence.
  bool continues(size_t at) const;
  std::optional<bool> continues_as_made(size_t at, const Stacking& stacking) const;
  std::optional<bool> continues_as_spaced(size_t at, const Stacking& stacking) const;
  bool continues_as_worded(size_t at, const Stacking& stacking) const;

  bool is_outdented(const TextLine& line) const;
  bool hangs(size_t at) const;
  bool opens_next(size_t at) const;

  const Grid& grid_;
  const DrawingOrder& order_;
  bool lower_case_labels_;
  Row band_;
  float tight_em_ = 0;
  OpenRow open_;
};

}  // namespace octavo::parsing::tables
