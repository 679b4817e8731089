// Joins the parts of a table that goes on over pages.
#include <algorithm>
#include <numeric>
#include <span>

#include "parse/layout/characters.h"
#include "parse/tables/tables.h"

namespace octavo::parsing {
namespace {

constexpr float max_width_change = 0.08F;  // Of the table's width.

// Its first row, if none is marked.
std::span<const Cell> header_of(const Block& table) {
  const auto is_body = [](const Cell& cell) { return !cell.header && cell.row > 0; };
  return {table.cells.begin(), std::ranges::find_if(table.cells, is_body)};
}

// Whether the rows run up or down the page.
bool is_sideways(std::span<const Cell> cells) {
  const auto pair = std::ranges::adjacent_find(cells, {}, &Cell::row);
  return pair != cells.end() &&
         overlap_x(pair->box, (pair + 1)->box) > overlap_y(pair->box, (pair + 1)->box);
}

// Only these are looked at, so that joining many pages takes linear time.
std::span<const Cell> last_page_of(const Block& table) {
  const auto begin =
      std::ranges::lower_bound(table.cells, table.cells.back().page, {}, &Cell::page);
  return {begin, table.cells.end()};
}

int count_rows(std::span<const Cell> cells) {
  int rows = 0;
  for (const Cell& cell : cells) rows = std::max(rows, cell.row + cell.row_span);
  return rows;
}

// The width of each column as shown, or 0 where every cell spans it.
std::vector<float> column_widths(std::span<const Cell> cells) {
  const bool sideways = is_sideways(cells);
  std::vector<float> widths;
  for (const Cell& cell : cells) {
    widths.resize(std::max<size_t>(widths.size(), cell.column + cell.column_span));
    if (cell.column_span == 1) widths[cell.column] = sideways ? height(cell.box) : width(cell.box);
  }
  return widths;
}

bool have_same_columns(const Block& table, const Block& next) {
  const std::vector<float> widths = column_widths(next.cells);
  const float slack = max_width_change * std::reduce(widths.begin(), widths.end());
  return std::ranges::equal(column_widths(last_page_of(table)), widths,
                            [slack](float a, float b) { return std::abs(a - b) <= slack; });
}

// A first row that is not marked as a header and has digits is data that happens to repeat.
bool have_same_header(const Block& table, const Block& next) {
  const auto has_datum = [](const Cell& cell) {
    return !cell.header && std::ranges::any_of(cell.text, is_digit);
  };
  return std::ranges::none_of(header_of(table), has_datum) &&
         std::ranges::equal(header_of(table), header_of(next), [](const Cell& a, const Cell& b) {
           return a.column == b.column && a.text == b.text;
         });
}

}  // namespace

bool continue_table(Block& table, Block& next) {
  if (table.cells.empty() || next.cells.empty()) return false;
  const bool repeats_header = have_same_header(table, next);
  if (!repeats_header && (next.cells.front().header || !have_same_columns(table, next)))
    return false;
  const std::span<const Cell> repeated = repeats_header ? header_of(next) : std::span<const Cell>();
  const int shift = count_rows(last_page_of(table)) - count_rows(repeated);
  for (Cell& cell : std::span(next.cells).subspan(repeated.size())) {
    cell.row += shift;
    table.cells.push_back(std::move(cell));
  }
  table.places.insert(table.places.end(), next.places.begin(), next.places.end());
  return true;
}

}  // namespace octavo::parsing
