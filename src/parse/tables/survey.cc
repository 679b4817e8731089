#include "parse/tables/survey.h"

namespace octavo::parsing::tables {
namespace {

constexpr size_t allowance_per_item = 48;
constexpr size_t least_allowance = 200'000;
constexpr size_t max_tables = 128;
constexpr size_t max_line_phrases = 1024;  // Lines are compared with each other phrase by phrase.

size_t count_typeset_words(const Sheet& sheet) {
  return std::ranges::count_if(
      sheet.words, [&sheet](const Word& word) { return !sheet.typeface(word).monospace; });
}

std::vector<TextLine> lines_unless_crowded(std::span<const Phrase> phrases) {
  std::vector<TextLine> lines = group_lines(phrases);
  const auto is_crowded = [](const TextLine& line) {
    return line.phrases.size() > max_line_phrases;
  };
  if (std::ranges::any_of(lines, is_crowded)) lines.clear();
  return lines;
}

}  // namespace

Survey::Survey(const Sheet& sheet, std::span<const Sheet> others)
    : sheet_(sheet),
      rulings_(find_rulings(sheet, find_typed_rules(sheet))),
      phrases_(find_phrases(sheet, find_runs(sheet.words), rulings_)),
      has_typeset_text_(count_typeset_words(sheet) * 50 > sheet.words.size()),
      allowance_(least_allowance + allowance_per_item * (phrases_.size() + sheet.shapes.size())) {
  for (const Shape& shape : sheet.shapes) {
    if (shape.kind != Shape::Kind::rectangle) artwork_.push_back(shape.box);
  }
  for (const Sheet& other : others) {
    const std::vector<Phrase> phrases = find_turned_phrases(sheet, other);
    turned_.insert(turned_.end(), phrases.begin(), phrases.end());
  }
  std::ranges::stable_sort(turned_, {}, &Phrase::baseline);
}

void Survey::add_inside(std::span<const Phrase> phrases, const Box& box,
                        std::vector<Phrase>& inside) {
  const auto begin = std::ranges::lower_bound(phrases, box.y0, {}, &Phrase::baseline);
  const auto end = std::ranges::upper_bound(begin, phrases.end(), box.y1 + sheet_.body_size, {},
                                            &Phrase::baseline);
  if (!spend(end - begin)) return;
  std::copy_if(begin, end, std::back_inserter(inside), [&](const Phrase& phrase) {
    const float y = middle_y(phrase.box);
    return y >= box.y0 && y < box.y1 && overlap_x(phrase.box, box) > 0 && is_free(phrase);
  });
}

std::vector<TextLine> Survey::lines_in(const Box& box) {
  std::vector<Phrase> inside;
  add_inside(phrases_, box, inside);
  return lines_unless_crowded(inside);
}

std::vector<TextLine> Survey::lines_with_turned_in(const Box& box) {
  std::vector<Phrase> inside;
  add_inside(phrases_, box, inside);
  const size_t level = inside.size();
  add_inside(turned_, box, inside);
  if (inside.size() > 3 * level) return {};  // If it is a table, it is one of another sheet.
  std::ranges::inplace_merge(inside, inside.begin() + level, {}, &Phrase::baseline);
  return lines_unless_crowded(inside);
}

float Survey::artwork_share(const Box& box) {
  if (!spend(artwork_.size())) return 1;
  float covered = 0;
  for (const Box& art : artwork_) {
    const float across = overlap_x(art, box);
    const float down = overlap_y(art, box);
    const bool background = across > 0.95F * width(box);
    if (across > 0 && down > 0 && !background) covered += across * down;
  }
  return covered / std::max(area(box), 1.0F);
}

std::vector<Shape> Survey::shades_in(const Box& box) {
  std::vector<Shape> shades;
  if (!spend(sheet_.shapes.size())) return shades;
  std::ranges::copy_if(sheet_.shapes, std::back_inserter(shades), [&box](const Shape& shape) {
    return shape.is_shade() && holds_middle(box, shape.box);
  });
  return shades;
}

void Survey::claim(const Box& table, std::span<const TextLine> lines) {
  tables_.push_back(table);
  if (tables_.size() == max_tables) allowance_ = 0;
  claimed_.resize(sheet_.content->glyphs.size());
  for (const TextLine& line : lines) {
    for (const Phrase& phrase : line.phrases) {
      for (const Word& word : phrase.words) claimed_[word.begin] = true;
    }
  }
}

bool Survey::meets_table(const Box& box) const {
  return std::ranges::any_of(tables_, [&box](const Box& table) {
    return overlap_x(table, box) > touch && overlap_y(table, box) > touch;
  });
}

bool Survey::spend(size_t work) {
  allowance_ -= std::min(allowance_, work + 1);
  return allowance_ > 0;
}

}  // namespace octavo::parsing::tables
