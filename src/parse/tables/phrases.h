// Phrases: the stretches of a line that are sure to belong to one cell.
#pragma once

#include <span>
#include <vector>

#include "parse/layout/runs.h"
#include "parse/tables/rulings.h"

namespace octavo::parsing::tables {

enum class Wording : uint8_t {
  text,
  number,  // With its signs, units and marks: "$1,200", "-3.5%", "12.1 (0.4)".
  mark,    // No letter or digit: a dash for a missing value, a tick, a bullet.
};

struct Phrase {
  std::span<const Word> words;  // Of the sheet, in the order drawn.
  Box box;                      // As Run::core, without any leader.
  float baseline = 0;
  float size = 0;
  char32_t first = 0;  // Its first and last characters.
  char32_t last = 0;
  Wording wording = Wording::text;
  bool bold = false;
  int32_t row_tag = -1;                // The TR that a tagged PDF puts it in.
  const Sheet* turned_from = nullptr;  // Where its words are, if they run another way.
  // The columns that it stands in, once its table has some.
  int first_column = 0;
  int last_column = 0;

  // As long as a line of prose in a narrow column.
  bool is_long() const { return !is_value() && width(box) > 10 * size; }
  bool is_value() const { return wording != Wording::text; }
  uint32_t drawn() const { return words.front().begin; }  // Its place in the order of drawing.
  bool is_drawn_right_after(const Phrase& other) const { return other.words.back().end == drawn(); }
};

// Phrases side by side, from the left.
struct TextLine {
  std::vector<Phrase> phrases;
  Box box = no_box;
  float baseline = 0;
  float size = 0;

  // These three need the phrases to know their columns. A label is what stands in the first.
  const Phrase* phrase_in(int column) const {
    const auto found = std::ranges::lower_bound(phrases, column, {}, &Phrase::last_column);
    return found != phrases.end() && found->first_column <= column ? &*found : nullptr;
  }
  bool has_label() const { return phrases.front().first_column == 0; }
  bool has_values() const {
    return std::ranges::any_of(
        phrases, [](const Phrase& phrase) { return phrase.first_column > 0 && phrase.is_value(); });
  }

  bool is_bold() const { return std::ranges::all_of(phrases, &Phrase::bold); }
};

// Whether they share an edge or their middle.
inline bool are_aligned(const Phrase& a, const Phrase& b) {
  const float slack = a.size / 4;
  return std::abs(a.box.x0 - b.box.x0) < slack || std::abs(a.box.x1 - b.box.x1) < slack ||
         std::abs(middle_x(a.box) - middle_x(b.box)) < slack;
}

// `words` are not empty.
Phrase make_phrase(const Sheet& sheet, std::span<const Word> words);

// Cuts runs where a ruling or a wide gap between numbers crosses them, and leaves out leaders and
// typed rules. Ordered by baseline.
std::vector<Phrase> find_phrases(const Sheet& sheet, std::span<const Run> runs,
                                 const Rulings& rulings);

// `phrases` are ordered by baseline.
std::vector<TextLine> group_lines(std::span<const Phrase> phrases);

// The bounds of the rows of dashes that stand for rules in typewritten tables.
std::vector<Box> find_typed_rules(const Sheet& sheet);

// `word` without the row of dots that ends it.
Word without_leader(const Sheet& sheet, Word word);

// The runs of `other`, each as a phrase of `sheet` at the middle of the space that it takes.
std::vector<Phrase> find_turned_phrases(const Sheet& sheet, const Sheet& other);

bool is_followed_by_leader(const Sheet& sheet, const Phrase& phrase);
// A number or a sign that could open a heading or an item of a list.
bool is_marker(const Sheet& sheet, const Phrase& phrase);
bool is_year(const Sheet& sheet, const Phrase& phrase);
bool is_caption(const Sheet& sheet, const Phrase& phrase);

}  // namespace octavo::parsing::tables
