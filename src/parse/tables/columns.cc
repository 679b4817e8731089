#include "parse/tables/columns.h"

#include "parse/tables/borders.h"
#include "parse/tables/recut.h"

namespace octavo::parsing::tables {
namespace {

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
