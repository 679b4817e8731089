#include "parse/layout/line_numbers.h"

#include "parse/basics/characters.h"
#include "parse/layout/patterns.h"
#include "parse/layout/runs.h"

namespace octavo::parsing {
namespace {

constexpr size_t min_margin_numbers = 15;
constexpr int max_margin_series = 32;  // Each is held against all the runs of its sheet.

struct Number {
  size_t word = 0;
  int value = 0;
  bool beside_code = false;
};

// Whole numbers that begin a run, with a clear gap after them.
std::vector<Number> find_numbers(const Sheet& sheet, std::span<const Run> runs) {
  std::vector<Number> numbers;
  for (const Run& run : runs) {
    const Word& word = run.words.front();
    if (word.length() > 4 || !is_digit(sheet.glyphs(word).front().code)) continue;
    const std::optional<int> value = parse_numeral(spell_word(sheet, word));
    if (!value) continue;
    const size_t index = &word - sheet.words.data();
    const Word* next = index + 1 < sheet.words.size() ? &word + 1 : nullptr;
    const bool beside = next && std::abs(next->baseline - word.baseline) < 0.2F * next->size;
    if (beside && next->box.x0 - word.box.x1 < 0.5F * next->size) continue;
    const bool beside_code = beside && sheet.typeface(*next).monospace &&
                             (word.size < 0.95F * next->size || !sheet.typeface(word).monospace);
    numbers.push_back({index, *value, beside_code});
  }
  return numbers;
}

bool runs_down_the_margin(const Sheet& sheet, std::span<const Number> series, const Box& box) {
  return series.size() >= min_margin_numbers && height(box) >= 0.6F * sheet.height &&
         box.x1 < sheet.width / 4;
}

// An index column of a table counts up too, but has many cells beside each number.
bool numbers_the_page(const Sheet& sheet, std::span<const Run> runs, std::span<const Number> series,
                      const Box& box) {
  size_t beside = 0;
  for (const Run& run : runs) {
    if (overlap_y(run.core, box) <= 0) continue;
    if (run.core.x1 < box.x0) return false;
    beside += run.core.x1 > box.x1 + 1 && run.core.x0 > box.x1 + sheet.width / 4;
  }
  return beside < series.size() / 2;
}

}  // namespace

std::vector<Draft> take_line_numbers(Sheet& sheet) {
  const std::vector<Run> runs = find_runs(sheet.words);
  std::vector<Number> numbers = find_numbers(sheet, runs);
  const auto box_of = [&sheet](const Number& number) { return sheet.words[number.word].box; };
  const auto breaks_series = [&](const Number& upper, const Number& lower) {
    return lower.value != upper.value + 1 || overlap_x(box_of(upper), box_of(lower)) <= 0 ||
           box_of(lower).y0 <= box_of(upper).y0 ||
           box_of(lower).y0 - box_of(upper).y1 > 6 * height(box_of(upper));
  };
  std::vector<Draft> drafts;
  std::vector<bool> taken(sheet.words.size());
  int margin_series = 0;
  for (auto begin = numbers.begin(), end = begin; begin != numbers.end(); begin = end) {
    end = std::adjacent_find(begin, numbers.end(), breaks_series);
    if (end != numbers.end()) ++end;
    const std::span<const Number> series(begin, end);
    Box box = no_box;
    for (const Number& number : series) box = unite(box, box_of(number));
    const size_t beside_code = std::ranges::count_if(series, &Number::beside_code);
    const bool in_listing =
        beside_code * 2 >= series.size() && (series.size() > 1 || begin->value == 1);
    if (!in_listing) {
      if (!runs_down_the_margin(sheet, series, box) || ++margin_series > max_margin_series)
        continue;
      if (!numbers_the_page(sheet, runs, series, box)) continue;
    }
    Draft& draft = drafts.emplace_back();
    draft.set_kind(BlockKind::line_numbers, "numbers that count the lines beside them");
    draft.block.places = {sheet.place(box)};
    for (const Number& number : series) {
      if (&number != series.data()) draft.block.text += ' ';
      draft.block.text += spell_word(sheet, sheet.words[number.word]);
      taken[number.word] = true;
    }
  }
  if (!drafts.empty()) take_words(sheet, taken);
  return drafts;
}

}  // namespace octavo::parsing
