// Joins the parts of a table that goes on over pages.
#include <algorithm>
#include <map>
#include <numeric>
#include <span>

#include "parse/basics/cells.h"
#include "parse/basics/characters.h"
#include "parse/layout/patterns.h"
#include "parse/layout/text.h"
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
bool has_upright_rows(std::span<const Cell> cells) {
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

// The width of each column as shown, or 0 where every cell spans it.
std::vector<float> column_widths(std::span<const Cell> cells) {
  const bool sideways = has_upright_rows(cells);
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

std::span<Cell> first_row_of(std::span<Cell> cells) {
  const auto is_lower_row = [cells](const Cell& cell) { return cell.row > cells.front().row; };
  return {cells.begin(), std::ranges::find_if(cells, is_lower_row)};
}

// For each cell of `rest`, the one at the foot of `table` that it goes on with. Empty unless `rest`
// is the remainder of a row: it has no label of its own, and takes up a sentence.
std::vector<Cell*> find_cut_cells(Block& table, std::span<const Cell> rest) {
  const std::span<const Cell> last_page = last_page_of(table);
  const int rows = count_rows(last_page);
  std::map<int, Cell*> foot;
  for (Cell& cell : std::span(table.cells).last(last_page.size())) {
    if (cell.row + cell.row_span == rows && !cell.header) foot[cell.column] = &cell;
  }
  std::vector<Cell*> cut;
  bool reads_on = false;
  for (const Cell& cell : rest) {
    const auto above = foot.find(cell.column);
    if (above == foot.end() || cell.row_span > 1) return {};
    const std::string& text = above->second->text;
    const bool in_sentence = is_lower(first_character(cell.text)) &&
                             !is_lower(first_character(text)) &&
                             text.find(' ') != std::string::npos && !ends_sentence(text);
    const bool two_values = is_digit(first_character(text)) && is_digit(first_character(cell.text));
    if (two_values || (cell.column == 0 && !in_sentence)) return {};
    reads_on |= in_sentence;
    cut.push_back(above->second);
  }
  return reads_on ? cut : std::vector<Cell*>{};
}

}  // namespace

bool continue_table(Block& table, Block& next) {
  if (table.cells.empty() || next.cells.empty()) return false;
  const bool repeats_header = have_same_header(table, next);
  std::span<Cell> added =
      std::span(next.cells).subspan(repeats_header ? header_of(next).size() : 0);
  const std::vector<Cell*> cut = find_cut_cells(table, first_row_of(added));
  const bool has_own_header = next.cells.front().header && cut.empty();
  if (!repeats_header && (has_own_header || !have_same_columns(table, next))) return false;
  for (size_t index = 0; index < cut.size(); ++index) {
    Block whole{.text = std::move(cut[index]->text)};
    append_line(whole, added[index].text, {});
    cut[index]->text = std::move(whole.text);
  }
  added = added.subspan(cut.size());
  const int shift = added.empty() ? 0 : count_rows(last_page_of(table)) - added.front().row;
  for (Cell& cell : added) {
    cell.row += shift;
    cell.header = false;
    table.cells.push_back(std::move(cell));
  }
  table.places.insert(table.places.end(), next.places.begin(), next.places.end());
  return true;
}

}  // namespace octavo::parsing
