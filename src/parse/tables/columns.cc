#include "parse/tables/columns.h"

#include "parse/layout/characters.h"

namespace octavo::parsing::tables {
namespace {

constexpr int line_weight = 4;  // A phrase alone on its line weighs 1: it is often a heading.
constexpr float min_gutter_em = 0.14F;
constexpr float wide_space_em = 0.4F;
constexpr int voting_rounds = 4;
constexpr float wall_reach = 2 * touch;  // Double rules and spaced cells have two walls this near.

// The weight of the phrases that cover the stretch from `x` to the next step.
struct Step {
  float x = 0;
  int ink = 0;
};

std::vector<Step> ink_profile(std::span<const TextLine> lines) {
  std::vector<Step> changes;
  for (const TextLine& line : lines) {
    const int weight = line.phrases.size() > 1 ? line_weight : 1;
    for (const Phrase& phrase : line.phrases) {
      const float margin = min_gutter_em * phrase.size / 2;
      changes.push_back({phrase.box.x0 - margin, weight});
      changes.push_back({phrase.box.x1 + margin, -weight});
    }
  }
  std::ranges::sort(changes, {}, &Step::x);
  std::vector<Step> steps;
  int ink = 0;
  for (const Step& change : changes) {
    ink += change.ink;
    if (steps.empty() || steps.back().x != change.x) steps.push_back({change.x});
    steps.back().ink = ink;
  }
  return steps;
}

// How the lines of a table behave at a possible border between two columns.
struct Votes {
  int parted = 0;  // Have a phrase in each of the two.
  int values = 0;  // Of those, the ones with a value on the right.
  int asides = 0;  // Of those, the ones that qualify the value on their left: "(0.4)", "± 2".
  int left = 0;    // Have a phrase in the left one, or in the right one.
  int right = 0;
  int crossing = 0;
};

Votes count_votes(std::span<const TextLine> lines, float x0, float border, float x1) {
  Votes votes;
  for (const TextLine& line : lines) {
    const auto next = std::ranges::lower_bound(line.phrases, border, {},
                                               [](const Phrase& phrase) { return phrase.box.x0; });
    const float left_end = next == line.phrases.begin() ? -far_away : (next - 1)->box.x1;
    if (left_end > border) {
      ++votes.crossing;
      continue;
    }
    const bool left = left_end > x0;
    const bool right = next != line.phrases.end() && next->box.x0 < x1;
    votes.left += left;
    votes.right += right;
    votes.parted += left && right;
    votes.values += left && right && next->is_value();
    votes.asides += left && right && next->is_value() && (next - 1)->wording == Wording::number &&
                    is_one_of(next->first, U"([±*");
  }
  return votes;
}

std::vector<float> find_walls(const Box& box, const Rulings& rulings,
                              std::span<const TextLine> lines) {
  std::vector<float> walls;
  for (const Ruling& ruling : between(rulings.down, box.x0 + wall_reach, box.x1 - wall_reach)) {
    if (!walls.empty() && ruling.at - walls.back() < wall_reach) continue;
    const auto middle = [](const TextLine& line) { return middle_y(line.box); };
    const auto first = std::ranges::lower_bound(lines, ruling.from, {}, middle);
    const auto last = std::ranges::upper_bound(first, lines.end(), ruling.to, {}, middle);
    if (first == last) continue;
    const Votes beside = count_votes({first, last}, box.x0, ruling.at, box.x1);
    if (beside.crossing * 2 > last - first) continue;
    const bool local = ruling.length() < height(box) / 2;
    if (!ruling.drawn && local && count_votes(lines, box.x0, ruling.at, box.x1).crossing > 1) {
      continue;  // The side of a highlight.
    }
    walls.push_back(ruling.at);
  }
  return walls;
}

// Where rulings part the columns, white between two of them is more often a wide space than
// another border.
bool is_border(const Votes& votes, bool among_walls, size_t line_count) {
  if (votes.asides > 0 && votes.asides == votes.parted && votes.crossing > 0) return false;
  if (among_walls) {
    const bool most = votes.parted * 2 > std::max(votes.left, votes.right) + votes.crossing;
    return most && (votes.values >= 3 || (votes.parted >= 4 && votes.crossing == 0));
  }
  if (votes.crossing > 0) return votes.parted >= 2 || (votes.parted == 1 && line_count <= 3);
  // A heading that is centred over values set flush right makes a column of its own.
  return votes.parted > 0 || std::min(votes.left, votes.right) > 2;
}

// The sides of the table, its walls, and the gutters that the lines vote for.
std::vector<Gutter> find_borders(const Box& box, const Rulings& rulings,
                                 std::span<const TextLine> lines) {
  constexpr float sure = far_away;
  const std::vector<float> walls = find_walls(box, rulings, lines);
  std::vector<Gutter> borders = find_gutters(lines);
  const bool among_walls = !walls.empty() && walls.size() * 2 >= borders.size();
  for (const float x : walls) borders.push_back({x, sure});
  std::ranges::sort(borders, {}, &Gutter::x);
  borders.insert(borders.begin(), {box.x0, sure});
  borders.push_back({box.x1, sure});
  // A false gutter takes votes from its neighbours, so the most doubtful go first.
  for (int round = 1; round <= voting_rounds; ++round) {
    std::vector<float> doubts(borders.size());
    for (size_t at = 1; at + 1 < borders.size(); ++at) {
      if (borders[at].breadth == sure) continue;
      const Votes votes = count_votes(lines, borders[at - 1].x, borders[at].x, borders[at + 1].x);
      if (is_border(votes, among_walls, lines.size())) continue;
      doubts[at] = votes.crossing + 1 / (1 + borders[at].breadth);
    }
    std::vector<Gutter> kept;
    for (size_t at = 0; at < borders.size(); ++at) {
      if (doubts[at] == 0 || (round < voting_rounds &&
                              (doubts[at] < doubts[at - 1] || doubts[at] <= doubts[at + 1]))) {
        kept.push_back(borders[at]);
      }
    }
    if (kept.size() == borders.size()) break;
    borders = std::move(kept);
  }
  return borders;
}

void measure_text(std::span<Column> columns, std::span<const TextLine> lines) {
  for (const TextLine& line : lines) {
    for (const Phrase& phrase : line.phrases) {
      const int index = column_at(columns, phrase.box.x0 + 1);
      if (index != column_at(columns, phrase.box.x1 - 1)) continue;
      columns[index].text_x0 = std::min(columns[index].text_x0, phrase.box.x0);
      columns[index].text_x1 = std::max(columns[index].text_x1, phrase.box.x1);
    }
  }
}

// A column with no text of its own is padding, and goes to its neighbour.
void drop_empty(std::vector<Column>& columns) {
  const float x0 = columns.front().x0;
  const float x1 = columns.back().x1;
  std::erase_if(columns, [](const Column& column) { return column.text_x0 > column.text_x1; });
  if (columns.empty()) return;
  for (size_t index = 1; index < columns.size(); ++index) columns[index - 1].x1 = columns[index].x0;
  columns.front().x0 = x0;
  columns.back().x1 = x1;
}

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

// Justified text leaves gaps inside a cell that are as wide as those between cells.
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
    left->words = {left->words.data(), left->words.size() + phrase.words.size()};
    left->box = unite(left->box, phrase.box);
    left->last = phrase.last;
  }
  line.phrases = std::move(joined);
}

// A phrase that merely juts into its neighbour's column does not span it.
void settle_overlaps(TextLine& line) {
  for (size_t index = 1; index < line.phrases.size(); ++index) {
    Phrase& left = line.phrases[index - 1];
    Phrase& right = line.phrases[index];
    if (right.first_column > left.last_column) continue;
    if (right.last_column > left.last_column) {
      right.first_column = left.last_column + 1;
    } else if (left.first_column < right.first_column) {
      left.last_column = right.first_column - 1;
    }
  }
}

void place(std::span<const Column> columns, const Rulings& rulings, Phrase& phrase) {
  const float y = middle_y(phrase.box);
  int first = column_at(columns, middle_x(phrase.box));
  int last = first;
  const auto reaches = [&](const Column& column, const Column& right_one) {
    const bool walled = right_one.walled_share > 0.5F;
    const float overlap = std::min(phrase.box.x1, walled ? column.x1 : column.text_x1) -
                          std::max(phrase.box.x0, walled ? column.x0 : column.text_x0);
    return overlap > 1 && !has_left_wall(rulings, right_one, y);
  };
  while (first > 0 && reaches(columns[first - 1], columns[first])) --first;
  while (last + 1 < std::ssize(columns) && reaches(columns[last + 1], columns[last + 1])) ++last;
  phrase.first_column = first;
  phrase.last_column = last;
}

}  // namespace

std::vector<Gutter> find_gutters(std::span<const TextLine> lines) {
  const std::vector<Step> steps = ink_profile(lines);
  std::vector<Gutter> gutters;
  int peak = 0;       // The most ink since the last gutter,
  size_t valley = 0;  // and the step with the least since then.
  const auto breadth = [&steps](size_t step) { return steps[step + 1].x - steps[step].x; };
  for (size_t index = 0; index + 1 < steps.size(); ++index) {
    const int ink = steps[index].ink;
    const int low = steps[valley].ink;
    if (ink > low && low * 5 <= std::min(peak, ink) * 3) {
      gutters.push_back({steps[valley].x + breadth(valley) / 2, breadth(valley)});
      peak = 0;
    }
    if (ink > peak) {
      peak = ink;
      valley = index;
    } else if (ink < low || (ink == low && breadth(index) > breadth(valley))) {
      valley = index;
    }
  }
  return gutters;
}

std::vector<Column> find_columns(const Sheet& sheet, const Box& box, const Rulings& rulings,
                                 std::span<TextLine> lines) {
  const std::vector<Gutter> borders = find_borders(box, rulings, lines);
  std::vector<Column> columns;
  for (size_t index = 1; index < borders.size(); ++index) {
    columns.push_back({borders[index - 1].x, borders[index].x, far_away, -far_away});
  }
  measure_text(columns, lines);
  drop_empty(columns);
  if (columns.empty()) return columns;
  for (Column& column : std::span(columns).subspan(1)) {
    const auto walled = std::ranges::count_if(lines, [&](const TextLine& line) {
      return has_left_wall(rulings, column, middle_y(line.box));
    });
    column.walled_share = static_cast<float>(walled) / lines.size();
  }
  for (TextLine& line : lines) {
    cut_at_borders(sheet, columns, line);
    for (Phrase& phrase : line.phrases) place(columns, rulings, phrase);
    settle_overlaps(line);
    join_in_cells(line);
  }
  return columns;
}

int column_at(std::span<const Column> columns, float x) {
  const auto inner = columns.first(columns.size() - 1);
  return std::ranges::upper_bound(inner, x, {}, &Column::x1) - inner.begin();
}

bool has_left_wall(const Rulings& rulings, const Column& column, float y) {
  return rulings.has_wall(column.x0 - wall_reach, column.x0 + wall_reach, y);
}

bool crosses(const Ruling& ruling, const Column& column) {
  const float overlap = std::min(ruling.to, column.text_x1) - std::max(ruling.from, column.text_x0);
  return overlap >= 0.7F * (column.text_x1 - column.text_x0);
}

}  // namespace octavo::parsing::tables
