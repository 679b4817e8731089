// A sheet as the search for tables sees it: phrases, rulings and artwork, looked up by position.
#pragma once

#include <span>
#include <vector>

#include "parse/tables/phrases.h"
#include "parse/tables/rulings.h"

namespace octavo::parsing::tables {

class Survey {
 public:
  // `others` are sheets of the same page.
  Survey(const Sheet& sheet, std::span<const Sheet> others);

  const Sheet& sheet() const { return sheet_; }
  const Rulings& rulings() const { return rulings_; }
  // Ordered by baseline. Those that a table has claimed are among them.
  std::span<const Phrase> phrases() const { return phrases_; }
  // Whether more than a few of its words are not in typewriter type.
  bool has_typeset_text() const { return has_typeset_text_; }
  bool is_claimed(const Word& word) const { return !claimed_.empty() && claimed_[word.begin]; }
  bool is_free(const Phrase& phrase) const { return !is_claimed(phrase.words.front()); }

  // The free phrases that reach into `box` from the side and have their middle at its height.
  // Nothing if a line has more of them than any table has columns.
  std::vector<TextLine> lines_in(const Box& box);
  // The same with the text of the other sheets, as headings and labels may be turned to fit.
  std::vector<TextLine> lines_with_turned_in(const Box& box);

  // The share of `box` that curves, diagonals and pictures cover, overlaps counted again.
  // Backgrounds are left out.
  float artwork_share(const Box& box);

  // The coloured rectangles that have their middle in `box`.
  std::vector<Shape> shades_in(const Box& box);

  void claim(const Box& table, std::span<const TextLine> lines);
  bool meets_table(const Box& box) const;

  // Look-ups draw on an allowance that is proportional to what the sheet holds, and find nothing
  // once it is spent. So time stays linear, and text that was not examined stays text.
  bool spend(size_t work);

 private:
  void add_inside(std::span<const Phrase> phrases, const Box& box, std::vector<Phrase>& inside);

  const Sheet& sheet_;
  Rulings rulings_;
  std::vector<Phrase> phrases_;
  bool has_typeset_text_;
  std::vector<Phrase> turned_;
  std::vector<Box> artwork_;
  std::vector<Box> tables_;
  std::vector<bool> claimed_;  // By a word's first glyph. Empty until there is a table.
  size_t allowance_;
};

}  // namespace octavo::parsing::tables
