#include "parse/tables/recut.h"

#include "parse/basics/characters.h"
#include "parse/tables/borders.h"

namespace octavo::parsing::tables {
namespace {

constexpr float wide_space_em = 0.4F;

// Tight columns leave hardly more than a space between their cells.
bool is_cut_before(const Sheet& sheet, std::span<const Column> columns, const Phrase& phrase,
                   const Word& word, bool alone) {
  const Word& previous = *(&word - 1);
  const int right = column_at(columns, std::min(word.box.x0 + 2 * phrase.size, word.box.x1));
  if (right == 0 || columns[right].walled_share > 0.5F ||
      previous.box.x1 > columns[right].text_x0 ||
      word.box.x0 < columns[right - 1].text_x1 - phrase.size / 2 ||
      phrase.box.x0 > columns[right - 1].text_x1 || phrase.box.x1 < columns[right].text_x0) {
    return false;
  }
  if (phrase.wording == Wording::number && !alone) return true;
  return word.box.x0 - previous.box.x1 > wide_space_em * phrase.size &&
         !sheet.typeface(word).monospace;
}

void append(Phrase& left, const Phrase& right) {
  left.words = {left.words.data(), left.words.size() + right.words.size()};
  left.box = unite(left.box, right.box);
  left.last = right.last;
  if (!right.is_value()) left.wording = Wording::text;
}

auto first_from(auto& phrases, float x) {
  return std::ranges::lower_bound(phrases, x, {},
                                  [](const Phrase& phrase) { return phrase.box.x0; });
}

// Whether a phrase of `line` shares its left edge or its middle with `phrase`.
bool lines_up(const Phrase& phrase, const TextLine& line) {
  const auto next = first_from(line.phrases, middle_x(phrase.box));
  if (next == line.phrases.begin()) return false;
  const Box& box = (next - 1)->box;
  return std::abs(box.x0 - phrase.box.x0) < 1 || std::abs(middle_x(box) - middle_x(phrase.box)) < 1;
}

}  // namespace

void cut_at_wide_spaces(const Sheet& sheet, TextLine& line) {
  std::vector<Phrase> parts;
  for (const Phrase& phrase : line.phrases) {
    const std::span<const Word> words = phrase.words;
    const auto gap = [words](size_t at) { return words[at].box.x0 - words[at - 1].box.x1; };
    float space = far_away;
    for (size_t at = 1; at < words.size(); ++at) {
      if (gap(at) > min_gutter_em * phrase.size) space = std::min(space, gap(at));
    }
    const float least = std::max(wide_space_em * phrase.size, words.size() > 2 ? 1.4F * space : 0);
    size_t begin = 0;
    for (size_t at = 1; !phrase.turned_from && at < words.size(); ++at) {
      const char32_t last = sheet.glyphs(words[at - 1]).back().code;
      const bool ends_cell = is_letter(last) || is_digit(last) || is_one_of(last, U"%)*");
      if (gap(at) < least || !ends_cell || is_lower(sheet.glyphs(words[at]).front().code) ||
          sheet.typeface(words[at]).monospace)
        continue;
      parts.push_back(make_phrase(sheet, words.subspan(begin, at - begin)));
      begin = at;
    }
    parts.push_back(begin == 0 ? phrase : make_phrase(sheet, words.subspan(begin)));
  }
  line.phrases = std::move(parts);
}

void join_justified(const Rulings& rulings, std::span<TextLine> lines, size_t line) {
  std::vector<Phrase>& phrases = lines[line].phrases;
  const TextLine& below = lines[line + 1];
  const auto gap = [&phrases](size_t at) { return phrases[at].box.x0 - phrases[at - 1].box.x1; };
  const auto is_loose_word = [&](size_t at) {
    const Phrase& word = phrases[at];
    return word.words.size() == 1 && !word.turned_from &&
           std::to_address(phrases[at - 1].words.end()) == word.words.data() &&
           !rulings.has_wall(phrases[at - 1].box.x1, word.box.x0, middle_y(word.box));
  };
  for (const Phrase& wrapped : below.phrases) {
    const auto over = first_from(phrases, wrapped.box.x0 - 1);
    if (over == phrases.end() || over->box.x0 > wrapped.box.x0 + 1 || over->words.size() > 1 ||
        over->turned_from) {
      continue;
    }
    const size_t first = over - phrases.begin();
    size_t end = first + 1;
    while (end < phrases.size() && is_loose_word(end) &&
           std::abs(gap(end) - gap(first + 1)) < 0.1F * wrapped.size) {
      ++end;
    }
    const Phrase& last = phrases[end - 1];
    if (end == first + 1 || !wrapped.is_drawn_right_after(last)) continue;
    const bool in_column = lines_up(last, below) || (line > 0 && lines_up(last, lines[line - 1]));
    if (end == phrases.size() &&
        (in_column || last.is_value() || (first == 0 && !is_lower(wrapped.first))))
      continue;
    for (size_t at = first + 1; at < end; ++at) append(phrases[first], phrases[at]);
    phrases.erase(over + 1, phrases.begin() + end);
  }
}

void cut_at_borders(const Sheet& sheet, std::span<const Column> columns, TextLine& line) {
  std::vector<Phrase> parts;
  for (Phrase rest : line.phrases) {
    const bool inside = column_at(columns, rest.box.x0) == column_at(columns, rest.box.x1);
    const auto words = rest.words;
    size_t begin = 0;
    for (size_t at = 1; !inside && !rest.turned_from && at < words.size(); ++at) {
      if (!is_cut_before(sheet, columns, rest, words[at], line.phrases.size() == 1)) continue;
      parts.push_back(make_phrase(sheet, words.subspan(begin, at - begin)));
      rest.box.x0 = words[at].box.x0;
      begin = at;
    }
    parts.push_back(begin == 0 ? rest : make_phrase(sheet, words.subspan(begin)));
  }
  line.phrases = std::move(parts);
}

void join_in_cells(TextLine& line) {
  std::vector<Phrase> joined;
  for (const Phrase& phrase : line.phrases) {
    Phrase* left = joined.empty() ? nullptr : &joined.back();
    if (!left || left->first_column != phrase.first_column ||
        left->last_column != phrase.last_column || left->is_value() || phrase.turned_from ||
        left->turned_from || std::to_address(left->words.end()) != phrase.words.data()) {
      joined.push_back(phrase);
      continue;
    }
    append(*left, phrase);
  }
  line.phrases = std::move(joined);
}

}  // namespace octavo::parsing::tables
