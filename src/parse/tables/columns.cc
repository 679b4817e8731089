#include "parse/tables/columns.h"

#include <utility>

#include "parse/basics/characters.h"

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
  bool parts_first_line = false;  // The first that has a phrase in the right one.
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
    votes.parts_first_line |= left && right && votes.right == 0;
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

// Where the rulings that run right across the table are pieced together. From the left.
std::vector<float> find_hidden_walls(const Box& box, const Rulings& rulings,
                                     std::span<const TextLine> lines) {
  std::vector<float> joints;
  float height = far_away;
  float ruled = 0;
  for (const Joint& joint : rulings.joints) {
    if (std::exchange(height, joint.at) != joint.at) {
      ruled = 0;
      for (const Ruling& piece : between(rulings.across, height - touch / 2, height + touch / 2)) {
        ruled += piece.length();
      }
    }
    if (ruled > 0.85F * width(box)) joints.push_back(joint.x);
  }
  std::ranges::sort(joints);
  const auto are_one = [](float left, float right) { return right - left < wall_reach; };
  joints.erase(std::unique(joints.begin(), joints.end(), are_one), joints.end());
  std::erase_if(joints, [&](float x) {
    const Votes votes = count_votes(lines, box.x0, x, box.x1);
    return votes.parted < std::min(2, votes.crossing);
  });
  return joints;
}

// Where rulings part the columns, white between two of them is more often a wide space than
// another border.
bool is_border(const Votes& votes, bool among_walls, size_t line_count) {
  if (votes.asides > 0 && votes.asides == votes.right && votes.crossing > 0) return false;
  if (among_walls) {
    const bool most = votes.parted * 2 > std::max(votes.left, votes.right) + votes.crossing;
    if (votes.crossing == 0 && votes.parts_first_line && votes.parted >= 3) return true;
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
  std::vector<float> walls = find_walls(box, rulings, lines);
  const std::vector<float> drawn = walls;
  for (const float x : find_hidden_walls(box, rulings, lines)) {
    const auto nearest = std::ranges::lower_bound(drawn, x - 2 * wall_reach);
    if (nearest == drawn.end() || *nearest > x + 2 * wall_reach) walls.push_back(x);
  }
  std::vector<Gutter> borders = find_gutters(lines);
  const auto clear = std::ranges::count_if(borders, [&](const Gutter& gutter) {
    const Votes votes = count_votes(lines, box.x0, gutter.x, box.x1);
    return votes.crossing * 2 < votes.parted;
  });
  const bool among_walls = !walls.empty() && std::ssize(walls) * 2 >= clear;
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

// Narrow padding leaves less between two cells than a gap that is sure to part them, but more than
// a space. Phrases that turn out to share a cell are joined again.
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

// A justified line of a cell is drawn in one go with even spaces, and then its next line is. The
// last cells of a row may be drawn so too, but line up with their neighbours.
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
    append(*left, phrase);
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
  for (TextLine& line : lines) cut_at_wide_spaces(sheet, line);
  for (size_t line = 0; line + 1 < lines.size(); ++line) join_justified(rulings, lines, line);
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
