#include "parse/tables/rows.h"

#include "parse/basics/characters.h"
#include "parse/tables/row_splitter.h"

namespace octavo::parsing::tables {
namespace {

std::span<const TextLine> lines_of(const Grid& grid, const Row& row) {
  return std::span(grid.lines).subspan(row.begin, row.end - row.begin);
}

size_t count_cells(std::span<const TextLine> lines) {
  std::vector<int> columns;
  for (const TextLine& line : lines) {
    for (const Phrase& phrase : line.phrases) columns.push_back(phrase.first_column);
  }
  std::ranges::sort(columns);
  return std::unique(columns.begin(), columns.end()) - columns.begin();
}

// Whether `rows` have values of their own. One in brackets belongs to the value above it.
bool are_records(const Grid& grid, std::span<const Row> rows) {
  size_t records = 0;
  size_t values = 0;
  for (const Row& row : rows) {
    const std::span<const TextLine> lines = lines_of(grid, row);
    const auto line = std::ranges::find_if(lines, &TextLine::has_values);
    if (line == lines.end()) continue;
    const bool named =
        std::ranges::any_of(lines, &TextLine::has_label) ||
        (line->phrases.size() > 1 && (!line->phrases.front().is_value() || rows.size() > 2));
    const bool new_label = line->has_label() && is_upper(line->phrases.front().first);
    const size_t data = std::ranges::count_if(line->phrases, [new_label](const Phrase& phrase) {
      return phrase.is_value() && (new_label || phrase.first != '(');
    });
    const bool wrapped = rows.size() == 2 && &row != rows.data() && line->has_label() &&
                         is_lower(line->phrases.front().first) &&
                         !is_lower(grid.lines[rows[0].begin].phrases.front().first);
    records += named && !wrapped && data > 0;
    values += named ? data : 0;
  }
  const TextLine& last = grid.lines[rows.back().begin];
  const bool all_named =
      records == rows.size() && last.has_label() && is_upper(last.phrases.front().first);
  return records >= 3 || all_named || (records * 2 > rows.size() && values >= 3);
}

// Whether nearly all of `rows` have something in every column. With only two columns, those could
// be two lists in one row unless each takes one line.
bool are_full_lines(const Grid& grid, std::span<const Row> rows) {
  const size_t full = std::ranges::count_if(rows, [&grid](const Row& row) {
    return row.end == row.begin + 1 && grid.lines[row.begin].phrases.size() >= grid.columns.size();
  });
  const size_t filled = std::ranges::count_if(rows, [&grid](const Row& row) {
    return count_cells(lines_of(grid, row)) >= std::max<size_t>(grid.columns.size(), 3);
  });
  return (filled >= 3 && filled * 5 >= rows.size() * 4) ||
         (full >= 3 && full * 5 >= (rows.back().end - rows.front().begin) * 4);
}

// Whether `rows` have several cells, but for a heading, and each is drawn before the next.
bool are_drawn_in_turn(const Grid& grid, const DrawingOrder& order, std::span<const Row> rows) {
  size_t several = 0;
  size_t full = 0;
  for (const Row& row : rows) {
    if (&row != rows.data() && !order.breaks[row.begin]) return false;
    const size_t cells = count_cells(lines_of(grid, row));
    several += cells > 1;
    full += cells == grid.columns.size();
  }
  if (order.by_cells > 0 && several >= 2) return true;
  return order.by_cells >= 0 && several + 1 >= rows.size() &&
         (several >= 3 || (full == 2 && !grid.is_walled()));
}

// Whether `rows` each have a label and more, and more white right across parts them than
// parts the lines of a cell.
bool are_set_apart(const Grid& grid, std::span<const Row> rows) {
  const auto white_above = [&grid](size_t line) {
    return (grid.lines[line].box.y0 - grid.lines[line - 1].box.y1) / grid.lines[line].size;
  };
  float inside_em = 0.35F;
  float between_em = far_away;
  size_t records = 0;
  for (const Row& row : rows) {
    const std::span<const TextLine> lines = lines_of(grid, row);
    records += std::ranges::any_of(lines, &TextLine::has_label) && count_cells(lines) > 1;
    if (&row != rows.data()) between_em = std::min(between_em, white_above(row.begin));
    for (size_t line = row.begin + 1; line < row.end; ++line) {
      inside_em = std::max(inside_em, white_above(line));
    }
  }
  return records * 4 > rows.size() * 3 && between_em > std::min(inside_em + 0.15F, 1.0F);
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

// "(1)", "(2)" and so on.
bool numbers_columns(const TextLine& line) {
  return line.phrases.size() > 1 && std::ranges::all_of(line.phrases, [](const Phrase& phrase) {
           return phrase.wording == Wording::number && phrase.first == '(' &&
                  phrase.words.front().length() <= 4;
         });
}

// A heading goes on downwards for as long as it stays over the same columns.
void add_header_rows(const Grid& grid, const DrawingOrder& order, std::vector<Row>& rows) {
  const bool by_cells = is_drawn_by_cells(lines_of(grid, {0, grid.header_lines}));
  OpenRow open(grid.columns.size());
  const auto is_stacked = [&open](const Phrase& phrase) { return open.above(phrase) != nullptr; };
  const auto narrows = [&open](const Phrase& phrase) {
    const Phrase* above = open.above(phrase);
    return above &&
           (above->first_column < phrase.first_column || above->last_column > phrase.last_column);
  };
  for (size_t at = 0; at < grid.header_lines; ++at) {
    const TextLine& line = grid.lines[at];
    const bool apart =
        at == 0 || numbers_columns(line) ||
        (by_cells && order.breaks[at] && std::ranges::count_if(line.phrases, is_stacked) > 1);
    if (apart || grid.count_ruled_above(at) > 0 ||
        (line.phrases.size() == 1 && bridges(line, grid.lines[at - 1])) ||
        std::ranges::count_if(line.phrases, narrows) > 1) {
      rows.push_back({at, at, apart});
      open.clear();
    }
    ++rows.back().end;
    open.add(line);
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
  const DrawingOrder order = find_drawing_order(grid.lines, grid.header_lines);
  add_header_rows(grid, order, rows);
  const std::vector<Row> bands = find_bands(grid);
  const bool ruled = rules_its_rows(grid, bands);
  const size_t too_many_for_one = std::max<size_t>(grid.is_walled() ? 10 : 4, 2 * bands.size() + 1);
  RowSplitter splitter(grid, order);
  for (const Row& band : bands) {
    const std::vector<Row> parts = splitter.split(band);
    if (!ruled || parts.size() >= too_many_for_one || are_records(grid, parts) ||
        are_full_lines(grid, parts) || are_drawn_in_turn(grid, order, parts) ||
        (bands.size() <= 3 && are_set_apart(grid, parts))) {
      rows.insert(rows.end(), parts.begin(), parts.end());
    } else {
      rows.push_back(band);
    }
  }
  return rows;
}

}  // namespace octavo::parsing::tables
