#include "parse/tables/widen.h"

#include "parse/basics/characters.h"
#include "parse/tables/row_splitter.h"

namespace octavo::parsing::tables {
namespace {

constexpr float max_off_centre_em = 1.2F;

struct Range {
  int first = 0;
  int last = 0;
};

// The columns around a phrase that its neighbours leave free.
Range free_range(const Grid& grid, const TextLine& line, size_t index) {
  const Phrase& phrase = line.phrases[index];
  const int first = index > 0 ? line.phrases[index - 1].last_column + 1 : 0;
  const size_t end =
      index + 1 < line.phrases.size() ? line.phrases[index + 1].first_column : grid.columns.size();
  return {std::min(first, phrase.first_column),
          std::max(static_cast<int>(end) - 1, phrase.last_column)};
}

// Between the nearest walls, if those that are missing are found on most other lines.
void widen_to_walls(const Grid& grid, const Range& free, Phrase& phrase) {
  const auto is_open = [&](int column) {
    return column > 0 && column < std::ssize(grid.columns) &&
           grid.columns[column].walled_share > 0.4F &&
           !has_left_wall(grid.rulings, grid.columns[column], middle_y(phrase.box));
  };
  Range range{phrase.first_column, phrase.last_column};
  while (range.first > free.first && is_open(range.first)) --range.first;
  while (range.last < free.last && is_open(range.last + 1)) ++range.last;
  if (is_open(range.first) || is_open(range.last + 1)) return;  // Shared with a neighbour.
  phrase.first_column = range.first;
  phrase.last_column = range.last;
}

// The second line of a body cell is no wider than its first, though it has the line to itself.
bool is_wrapped_in_place(const Grid& grid, size_t line, const Phrase& phrase) {
  if (line <= grid.header_lines || !grid.rulings_above(line).empty()) return false;
  const Phrase* above = grid.lines[line - 1].phrase_in(phrase.first_column);
  return above && above->first_column == phrase.first_column &&
         above->last_column == phrase.last_column && phrase.is_drawn_right_after(*above);
}

// The columns of the ruling that comes under a heading before any other text does.
std::optional<Range> range_of_ruling_under(const Grid& grid, size_t line, const Phrase& phrase) {
  Box nearest{-far_away, 0, far_away, 0};  // The white around the heading in the lines below it.
  for (size_t below = line + 1; below < grid.header_lines; ++below) {
    for (const Ruling& ruling : grid.rulings_above(below)) {
      if (!ruling.reaches(middle_x(phrase.box))) continue;
      if (ruling.from < nearest.x0 || ruling.to > nearest.x1) return std::nullopt;
      Range range{phrase.first_column, phrase.last_column};
      while (range.first > 0 && crosses(ruling, grid.columns[range.first - 1])) --range.first;
      while (range.last + 1 < std::ssize(grid.columns) &&
             crosses(ruling, grid.columns[range.last + 1])) {
        ++range.last;
      }
      return range;
    }
    for (const Phrase& other : grid.lines[below].phrases) {
      if (other.box.x0 < phrase.box.x1) nearest.x0 = std::max(nearest.x0, other.box.x1);
      if (other.box.x1 > phrase.box.x0) nearest.x1 = std::min(nearest.x1, other.box.x0);
    }
  }
  return std::nullopt;
}

// The widest range within `free` that `phrase` is centred over.
void widen_to_centre(const Grid& grid, const Range& free, Phrase& phrase) {
  const auto offset = [&](const Range& range) {
    return (grid.columns[range.first].text_x0 + grid.columns[range.last].text_x1) / 2 -
           middle_x(phrase.box);
  };
  for (Range range{phrase.first_column, phrase.last_column};
       range.first >= free.first && range.last <= free.last;
       offset(range) > 0 ? --range.first : ++range.last) {
    const float between_borders = (grid.columns[range.first].x0 + grid.columns[range.last].x1) / 2;
    if (std::abs(offset(range)) > max_off_centre_em * phrase.size &&
        std::abs(between_borders - middle_x(phrase.box)) > phrase.size / 4) {
      continue;
    }
    phrase.first_column = range.first;
    phrase.last_column = range.last;
  }
}

// The columns of the piece of ruling or shading over a heading in the first row.
std::optional<Range> range_between_joints(const Grid& grid, size_t line, const Phrase& phrase) {
  const std::vector<Joint>& joints = grid.rulings.joints;
  if (line > 0 || joints.empty() || joints.front().at > phrase.box.y0) return std::nullopt;
  float left = grid.box.x0;
  float right = grid.box.x1;
  size_t pieces = 1;
  for (const Joint& joint : joints) {
    if (joint.at != joints.front().at) break;
    ++pieces;
    if (joint.x < middle_x(phrase.box)) left = std::max(left, joint.x);
    if (joint.x > middle_x(phrase.box)) right = std::min(right, joint.x);
  }
  if (pieces >= grid.columns.size()) return std::nullopt;  // They follow the columns.
  return Range{std::min(phrase.first_column, column_at(grid.columns, left + phrase.size)),
               std::max(phrase.last_column, column_at(grid.columns, right - phrase.size))};
}

// Whether a heading is the first line of one column's own, as the next in that column lines up with
// it. One that is centred over three columns lines up too, but is drawn before the whole next row.
bool goes_on_below(const Grid& grid, size_t line, const Phrase& phrase) {
  if (phrase.last_column > phrase.first_column) return false;
  for (size_t below = line + 1; below < grid.header_lines; ++below) {
    const Phrase* next = grid.lines[below].phrase_in(phrase.first_column);
    if (!next) continue;
    if (!are_aligned(phrase, *next)) return false;
    if (next->is_drawn_right_after(phrase) || reads_on(phrase, *next)) return true;
    return !next->is_value() && !is_drawn_by_cells(std::span(grid.lines).first(grid.header_lines));
  }
  return true;
}

void widen_heading(const Grid& grid, size_t line, Range free, Phrase& phrase) {
  if (phrase.first_column > 0) free.first = std::max(free.first, 1);
  if (const std::optional<Range> ruled = range_of_ruling_under(grid, line, phrase)) {
    if (ruled->first >= free.first && ruled->last <= free.last && ruled->first > 0) {
      phrase.first_column = ruled->first;
      phrase.last_column = ruled->last;
    } else if (phrase.first_column > 0) {
      widen_to_centre(grid, {std::max(free.first, ruled->first), std::min(free.last, ruled->last)},
                      phrase);
    }
    return;
  }
  if (const std::optional<Range> joined = range_between_joints(grid, line, phrase);
      joined && joined->first >= free.first && joined->last <= free.last) {
    phrase.first_column = joined->first;
    phrase.last_column = joined->last;
  } else if (!goes_on_below(grid, line, phrase)) {
    widen_to_centre(grid, free, phrase);
  }
}

// Words that have a line among the records to themselves, and are centred over the values or over
// the whole table.
void widen_section_heading(const Grid& grid, size_t line, Phrase& phrase) {
  if (grid.lines[line].phrases.size() > 1 || phrase.is_value() || is_lower(phrase.first) ||
      phrase.box.x0 < grid.box.x0 + 3 * phrase.size || line + 1 == grid.lines.size()) {
    return;
  }
  const auto records = std::span(grid.lines).subspan(line + 1);
  const auto holds_value_under = [&phrase](const TextLine& record) {
    const Phrase* under = record.phrase_in(std::max(phrase.last_column, 1));
    return under && under->is_value();
  };
  if (std::ranges::none_of(records.first(std::min<size_t>(records.size(), 4)), holds_value_under)) {
    return;
  }
  for (const int first : {0, 1}) {
    const float middle = (grid.columns[first].x0 + grid.columns.back().x1) / 2;
    if (std::abs(middle - middle_x(phrase.box)) > max_off_centre_em * phrase.size) continue;
    phrase.first_column = std::min(first, phrase.first_column);
    phrase.last_column = static_cast<int>(grid.columns.size()) - 1;
    return;
  }
}

}  // namespace

void widen_phrases(Grid& grid) {
  const bool walled = grid.is_walled();
  const float body_top = middle_y(grid.lines[grid.header_lines].box);
  const bool walled_body = std::ranges::any_of(
      between(grid.rulings.down, grid.columns.front().x1 - touch, grid.columns.back().x0 + touch),
      [body_top](const Ruling& wall) { return wall.to > body_top; });
  for (size_t at = 0; at < grid.lines.size(); ++at) {
    TextLine& line = grid.lines[at];
    for (size_t index = 0; index < line.phrases.size(); ++index) {
      if (is_wrapped_in_place(grid, at, line.phrases[index])) continue;
      const Range free = free_range(grid, line, index);
      if (at < grid.header_lines || walled_body) widen_to_walls(grid, free, line.phrases[index]);
      if (!walled && at + 1 < grid.header_lines) widen_heading(grid, at, free, line.phrases[index]);
    }
    if (at >= grid.header_lines) widen_section_heading(grid, at, line.phrases.front());
  }
}

}  // namespace octavo::parsing::tables
