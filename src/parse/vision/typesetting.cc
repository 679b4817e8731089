#include "parse/vision/typesetting.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "parse/basics/characters.h"
#include "parse/basics/geometry.h"
#include "parse/basics/tallies.h"

namespace octavo::vision {
namespace {

using namespace parsing;

// Above the baseline, in ems, in common typefaces.
constexpr float capital_height = 0.71F;
constexpr float x_height = 0.5F;
constexpr float ideograph_height = 0.92F;  // From its top to its foot.
constexpr float ideograph_descent = 0.1F;

constexpr float least_space_em = 0.22F;
constexpr float sure_space_em = 0.55F;

// [begin, end) of a cut-out's rows or columns.
struct Extent {
  int begin = 0;
  int end = 0;

  int length() const { return end - begin; }
};

// Ink is 1 and paper 0, whichever is the darker. Most of the rim is paper.
Raster ink_of(Raster line) {
  std::vector<uint8_t> rim(line.pixels.begin(), line.pixels.begin() + line.width);
  rim.insert(rim.end(), line.pixels.end() - line.width, line.pixels.end());
  const int paper = median(std::move(rim));
  const auto [darkest, lightest] = std::ranges::minmax(line.pixels);
  const int contrast = paper - darkest > lightest - paper ? darkest - paper : lightest - paper;
  for (uint8_t& level : line.pixels)
    level = 5 * (level - paper) * contrast > 2 * contrast * contrast;
  return line;
}

bool is_tall(char32_t c) { return is_upper(c) || is_digit(c) || is_one_of(c, U"bdfhkl()[]/?!%&"); }

struct Body {
  Extent rows;  // From the top of the letters to the baseline, or to the foot of ideographs.
  float baseline = 0;
  float size = 0;
};

Body measure_body(const Raster& ink, std::span<const Letter> letters) {
  std::vector<int> counts(ink.height + 2);  // With empty rows below.
  for (int y = 0; y < ink.height; ++y) {
    for (int x = 0; x < ink.width; ++x) counts[y] += ink.at(x, y);
  }
  const int quarter = ink.height / 4;
  const int densest =
      std::max_element(counts.begin() + quarter, counts.end() - 2 - quarter) - counts.begin();
  const auto count = [&](auto is) { return std::ranges::count_if(letters, is, &Letter::code); };
  const auto tall = count(is_tall);
  const bool ideographic = 3 * count(is_unspaced) > std::ssize(letters);

  // Each tall letter has ink in every row up to its top. The lines above and below have less there.
  Extent rows{densest, densest + 1};
  const auto least = std::max<std::ptrdiff_t>(1, ideographic ? letters.size() / 2 : tall);
  while (rows.begin > 0 && counts[rows.begin - 1] >= least) --rows.begin;
  while (rows.end < ink.height && counts[rows.end] >= least) ++rows.end;
  if (ideographic) {
    const float size = rows.length() / ideograph_height;
    return {rows, rows.end - ideograph_descent * size, size};
  }
  // The baseline is where the ink last falls off steeply: only descenders go on.
  const auto fall = [&](int y) { return counts[y - 1] - counts[y + 1]; };
  int steepest = 0;
  const int middle = rows.begin + (rows.length() + 1) / 2;
  for (int y = middle; y <= rows.end; ++y) steepest = std::max(steepest, fall(y));
  while (rows.end > middle && 5 * fall(rows.end) < 3 * steepest) --rows.end;
  const float size = rows.length() / (tall > 0 ? capital_height : x_height);
  // Dots and dashes tell nothing of the size; the box is about one and a half ems high.
  const bool has_body = count(is_letter) + count(is_digit) > 0;
  if (!has_body) return {{0, ink.height}, 0.72F * ink.height, ink.height / 1.4F};
  return {rows, 1.0F * rows.end, std::max(size, ink.height / 3.0F)};
}

// The widest run of blank columns that reaches in between two places; empty if there is none.
Extent widest_gap(const std::vector<bool>& inked, float from, float to) {
  const int width = static_cast<int>(inked.size());
  const int halfway = std::clamp<int>((from + to) / 2, 0, width);
  Extent widest{halfway, halfway};
  for (int x = std::max<int>(0, from); x < std::min<int>(width, to); ++x) {
    if (inked[x]) continue;
    Extent gap{x, x};
    while (gap.begin > 0 && !inked[gap.begin - 1]) --gap.begin;
    while (gap.end < width && !inked[gap.end]) ++gap.end;
    if (gap.begin > 0 && gap.end < width && gap.length() > widest.length()) widest = gap;
    x = gap.end;
  }
  return widest;
}

// The least gap that is a space on this line, going by those that the model read.
float least_space(const std::vector<bool>& inked, std::span<const Letter> letters, float em) {
  std::vector<int> gaps;
  for (size_t index = 1; index + 1 < letters.size(); ++index) {
    if (letters[index].code != ' ') continue;
    gaps.push_back(widest_gap(inked, letters[index - 1].x, letters[index + 1].x).length());
  }
  if (gaps.size() < 2) return sure_space_em * em;
  return std::clamp(0.8F * median(std::move(gaps)), least_space_em * em, sure_space_em * em);
}

// The model drops a space now and then. Digits, stops and ideographs have white of their own.
bool is_missed_space(const Letter& before, const Letter& after, Extent gap, float space) {
  const float middle = (gap.begin + gap.end) / 2.0F;
  if (middle < before.x || middle > after.x) return false;
  const bool airy = is_unspaced(before.code) || is_unspaced(after.code) ||
                    is_one_of(after.code, U".,:;!?)]%") ||
                    (is_digit(after.code) && !is_letter(before.code));
  return gap.length() >= (airy ? 3 : 1) * space;
}

Box box_in_scan(const Patch& patch, Extent columns, Extent rows) {
  Box box = no_box;
  for (const int x : {columns.begin, columns.end}) {
    for (const int y : {rows.begin, rows.end}) box = extended(box, patch.at(x, y));
  }
  return box;
}

}  // namespace

ocr::Line set_line(const Raster& scan, const Patch& patch, std::span<const Letter> letters) {
  const Raster ink = ink_of(cut_out(scan, patch));
  const Body body = measure_body(ink, letters);
  std::vector<bool> inked(ink.width);
  for (int y = body.rows.begin; y < body.rows.end; ++y) {
    for (int x = 0; x < ink.width; ++x) inked[x] = inked[x] || ink.at(x, y) != 0;
  }
  Extent rest{0, ink.width};
  while (rest.length() > 1 && !inked[rest.begin]) ++rest.begin;
  while (rest.length() > 1 && !inked[rest.end - 1]) --rest.end;

  ocr::Line line{.baseline = patch.at(ink.width / 2.0F, body.baseline).y,
                 .size = std::round(body.size),
                 .upright = std::abs(patch.across.y) > std::abs(patch.across.x)};
  const float space = least_space(inked, letters, body.size);
  ocr::Word word;
  const auto end_word = [&](Extent gap) {
    const int end = std::max(gap.begin, rest.begin + 1);
    word.box = box_in_scan(patch, {rest.begin, end}, body.rows);
    word.confidence *= 100.0F / word.text.size();
    line.words.push_back(std::exchange(word, {}));
    // Letters that touch across a space are parted, as layout knows words by their gaps.
    rest.begin = std::max<int>(gap.end, end + 0.15F * body.size);
  };
  const Letter* previous = nullptr;
  for (const Letter& letter : letters) {
    if (u_isspace(letter.code)) continue;
    if (previous != nullptr) {
      const Extent gap = widest_gap(inked, previous->x, letter.x);
      const bool read_as_space = &letter != previous + 1;
      if (read_as_space || is_missed_space(*previous, letter, gap, space)) end_word(gap);
    }
    word.text += letter.code;
    word.confidence += letter.probability;
    previous = &letter;
  }
  if (previous != nullptr) end_word({rest.end, rest.end});
  return line;
}

}  // namespace octavo::vision
