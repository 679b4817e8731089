#include "parse/tables/rows.h"

#include "parse/tables/row_splitter.h"

namespace octavo::parsing::tables {
namespace {

std::span<const TextLine> lines_of(const Grid& grid, const Row& row) {
  return std::span(grid.lines).subspan(row.begin, row.end - row.begin);
}

// Whether `rows` have values of their own. One in brackets belongs to the value above it.
bool are_records(const Grid& grid, std::span<const Row> rows) {
  size_t records = 0;
  size_t values = 0;
  for (const Row& row : rows) {
    const std::span<const TextLine> lines = lines_of(grid, row);
    const auto line = std::ranges::find_if(lines, &TextLine::has_values);
    if (line == lines.end() || line->phrases.size() < 2) continue;
    const Phrase& first = line->phrases.front();
    const bool named = line->has_label() || !first.is_value() || rows.size() > 2;
    if (!named || first.first == '(' || line->phrases.back().first == '(') continue;
    ++records;
    values += std::ranges::count_if(line->phrases, &Phrase::is_value);
  }
  return records >= 4 || (records * 2 > rows.size() && values >= 3);
}

// Whether nearly all of `rows` are one line with something in every column.
bool are_full_lines(const Grid& grid, std::span<const Row> rows) {
  const size_t full = std::ranges::count_if(rows, [&grid](const Row& row) {
    return row.end == row.begin + 1 && grid.lines[row.begin].phrases.size() >= grid.columns.size();
  });
  return full >= 3 && full * 5 >= (rows.back().end - rows.front().begin) * 4;
}

// Whether `rows` have several cells, but for a heading, and each is drawn before the next.
bool are_drawn_in_turn(const Grid& grid, const DrawingOrder& order, std::span<const Row> rows) {
  size_t several = 0;
  size_t full = 0;
  for (const Row& row : rows) {
    if (&row != rows.data() && !order.breaks[row.begin]) return false;
    const size_t cells = grid.lines[row.begin].phrases.size();
    several += cells > 1;
    full += cells == grid.columns.size();
  }
  return order.by_cells >= 0 && several + 1 >= rows.size() &&
         (several >= 3 || (full == 2 && !grid.is_walled()));
}

// Whether `rows` each have a label and more, and a blank line right across parts them.
bool are_set_apart(const Grid& grid, std::span<const Row> rows) {
  const auto has_more = [](const TextLine& line) { return line.phrases.back().first_column > 0; };
  return std::ranges::all_of(rows, [&](const Row& row) {
    const std::span<const TextLine> lines = lines_of(grid, row);
    const bool apart =
        &row == rows.data() || lines[0].box.y0 - grid.lines[row.begin - 1].box.y1 > lines[0].size;
    return apart && std::ranges::any_of(lines, &TextLine::has_label) &&
           std::ranges::any_of(lines, has_more);
  });
}

// Whether a phrase of `wide` stands over or under two of `narrow`.
bool bridges(const TextLine& wide, const TextLine& narrow) {
  return std::ranges::any_of(wide.phrases, [&narrow](const Phrase& phrase) {
    const auto first =
        std::ranges::lower_bound(narrow.phrases, phrase.first_column, {}, &Phrase::first_column);
    return narrow.phrases.end() - first >= 2 && first[1].first_column <= phrase.last_column &&
           first[1].first_column > first->last_column;
  });
}

// A heading goes on downwards for as long as it stays over the same columns.
void add_header_rows(const Grid& grid, std::vector<Row>& rows) {
  OpenRow open(grid.columns.size());
  for (size_t line = 0; line < grid.header_lines; ++line) {
    const auto narrows = [&open](const Phrase& phrase) {
      const Phrase* above = open.above(phrase);
      return above &&
             (above->first_column < phrase.first_column || above->last_column > phrase.last_column);
    };
    if (line == 0 || grid.count_ruled_above(line) > 0 ||
        std::ranges::count_if(grid.lines[line].phrases, narrows) > 1) {
      rows.push_back({line, line});
      open.clear();
    }
    ++rows.back().end;
    open.add(grid.lines[line]);
  }
}

// A row cannot go on past a ruling, or past a line that would melt its cells into one.
std::vector<Row> find_bands(const Grid& grid) {
  const auto is_parted_above = [&grid](size_t line) {
    return grid.count_ruled_above(line) > 0 || bridges(grid.lines[line - 1], grid.lines[line]) ||
           bridges(grid.lines[line], grid.lines[line - 1]);
  };
  std::vector<Row> bands;
  for (size_t line = grid.header_lines; line < grid.lines.size(); ++line) {
    if (bands.empty() || is_parted_above(line)) bands.push_back({line, line});
    ++bands.back().end;
  }
  return bands;
}

// In such a table, the lines between two rulings are one row unless they plainly are several.
bool rules_its_rows(const Grid& grid, std::span<const Row> bands) {
  if (grid.is_walled()) return bands.size() > 1 || grid.header_lines > 0;
  const auto parts_labels = [&grid](const Row& band) { return grid.is_ruled_above(band.begin, 0); };
  return std::ranges::count_if(bands.subspan(1), parts_labels) >= 2;
}

}  // namespace

std::vector<Row> find_rows(const Grid& grid) {
  std::vector<Row> rows;
  add_header_rows(grid, rows);
  const std::vector<Row> bands = find_bands(grid);
  const bool ruled = rules_its_rows(grid, bands);
  const size_t too_many_for_one = std::max<size_t>(grid.is_walled() ? 10 : 4, 2 * bands.size() + 1);
  const DrawingOrder order = find_drawing_order(grid.lines, grid.header_lines);
  RowSplitter splitter(grid, order);
  for (const Row& band : bands) {
    const std::vector<Row> parts = splitter.split(band);
    if (!ruled || parts.size() >= too_many_for_one || are_records(grid, parts) ||
        are_full_lines(grid, parts) || are_drawn_in_turn(grid, order, parts) ||
        (bands.size() == 1 && are_set_apart(grid, parts))) {
      rows.insert(rows.end(), parts.begin(), parts.end());
    } else {
      rows.push_back(band);
    }
  }
  return rows;
}

}  // namespace octavo::parsing::tables
