#include "parse/tables/survey.h"

namespace octavo::parsing::tables {
namespace {

constexpr size_t allowance_per_item = 128;
constexpr size_t least_allowance = 100'000;

}  // namespace

Survey::Survey(const Sheet& sheet)
    : sheet_(sheet),
      rulings_(find_rulings(sheet, find_typed_rules(sheet))),
      phrases_(find_phrases(sheet, find_runs(sheet.words), rulings_)),
      claimed_(sheet.words.size()),
      allowance_(least_allowance + allowance_per_item * (phrases_.size() + sheet.shapes.size())) {
  for (const Shape& shape : sheet.shapes) {
    if (shape.kind != Shape::Kind::rectangle) artwork_.push_back(shape.box);
  }
}

std::span<const Phrase> Survey::phrases_between(float y0, float y1) const {
  const auto begin = std::ranges::lower_bound(phrases_, y0, {}, &Phrase::baseline);
  return {begin, std::ranges::upper_bound(begin, phrases_.end(), y1, {}, &Phrase::baseline)};
}

std::vector<TextLine> Survey::lines_in(const Box& box) {
  const std::span<const Phrase> level = phrases_between(box.y0, box.y1 + sheet_.body_size);
  if (!spend(level.size())) return {};
  std::vector<Phrase> inside;
  for (const Phrase& phrase : level) {
    const float y = middle_y(phrase.box);
    if (y >= box.y0 && y < box.y1 && overlap_x(phrase.box, box) > 0 && is_free(phrase)) {
      inside.push_back(phrase);
    }
  }
  return group_lines(inside);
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

void Survey::claim(const Box& table, std::span<const Phrase> phrases) {
  tables_.push_back(table);
  for (const Phrase& phrase : phrases) {
    for (const Word& word : phrase.words) claimed_[index_of(word)] = true;
  }
}

bool Survey::meets_table(const Box& box) const {
  return std::ranges::any_of(tables_, [&box](const Box& table) {
    return overlap_x(table, box) > touch && overlap_y(table, box) > touch;
  });
}

bool Survey::spend(size_t work) {
  allowance_ -= std::min(allowance_, work + tables_.size());
  return allowance_ > 0;
}

}  // namespace octavo::parsing::tables
