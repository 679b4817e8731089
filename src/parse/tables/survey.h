// A sheet as the search for tables sees it: phrases, rulings and artwork, looked up by position.
#pragma once

#include <span>
#include <vector>

#include "parse/tables/phrases.h"
#include "parse/tables/rulings.h"

namespace octavo::parsing::tables {

class Survey {
 public:
  explicit Survey(const Sheet& sheet);

  const Sheet& sheet() const { return sheet_; }
  const Rulings& rulings() const { return rulings_; }
  // Ordered by baseline. Those that a table has claimed are among them.
  std::span<const Phrase> phrases() const { return phrases_; }
  bool is_free(const Phrase& phrase) const { return !claimed_[index_of(phrase.words.front())]; }
  size_t index_of(const Word& word) const { return &word - sheet_.words.data(); }

  // The free phrases that reach into `box` from the side and have their middle at its height.
  std::vector<TextLine> lines_in(const Box& box);

  // The share of `box` that curves, diagonals and pictures cover, overlaps counted again.
  // Backgrounds are left out.
  float artwork_share(const Box& box);

  void claim(const Box& table, std::span<const Phrase> phrases);
  bool meets_table(const Box& box) const;
  // A flag for each word of the sheet.
  const std::vector<bool>& claimed() const { return claimed_; }

  // Look-ups draw on an allowance that is proportional to what the sheet holds, and find nothing
  // once it is spent. So time stays linear, and text that was not examined stays text.
  bool spend(size_t work);

 private:
  std::span<const Phrase> phrases_between(float y0, float y1) const;

  const Sheet& sheet_;
  Rulings rulings_;
  std::vector<Phrase> phrases_;
  std::vector<Box> artwork_;
  std::vector<Box> tables_;
  std::vector<bool> claimed_;
  size_t allowance_;
};

}  // namespace octavo::parsing::tables
