#include "parse/tables/verdict.h"

#include "parse/tables/drawing_order.h"
#include "parse/tables/lookalikes.h"

namespace octavo::parsing::tables {
namespace {

constexpr size_t max_rows_rising_by_chance = 12;

// A form to fill in has its header and its labels, and little else.
bool is_blank_form(const Grid& grid, const Census& census) {
  const auto headed = std::ranges::count(grid.cells, 0, &GridCell::first_row);
  return grid.header_lines > 0 && headed + 1 >= std::ssize(grid.columns) && headed >= 2 &&
         grid.rows.size() >= 3 && census.columns.front().cells + 1 >= std::ssize(grid.rows);
}

// The first line of a listing may be ruled off too, but is in typewriter type.
bool has_ruled_header(const Sheet& sheet, const Grid& grid) {
  return !has_running_head(sheet, grid) && grid.count_ruled_above(grid.header_lines) >= 2 &&
         grid.lines[grid.header_lines - 1].phrases.size() > 1 &&
         !sheet.typeface(grid.lines.front().phrases.back().words.front()).monospace;
}

bool has_bold_header(const Grid& grid) {
  return grid.header_lines > 0 && grid.lines.front().phrases.size() > 1 &&
         grid.lines.front().is_bold() && !grid.lines[grid.header_lines].is_bold();
}

bool has_inner_ruling(const Grid& grid) {
  return std::ranges::any_of(grid.rows, [&grid](const Row& row) {
    return grid.count_ruled_above(row.begin) * 2 > std::ssize(grid.columns);
  });
}

bool is_drawn_by_rows(const Grid& grid) {
  return find_drawing_order(grid.lines, grid.header_lines).by_rows;
}

// Whatever stands side by side in the columns of a page, or the addresses on a letter, is drawn one
// block after another. Few tables are, and those need walls, a caption or numbers to show for it.
bool is_page_columns(const Grid& grid, const Census& census) {
  if (is_drawn_by_rows(grid) || (census.all.is_numeric() && census.is_dense())) return false;
  if (grid.is_walled() && has_inner_ruling(grid)) return false;
  if (is_scattered(grid)) return true;
  return grid.evidence == Evidence::alignment && !census.has_table_caption() &&
         grid.rulings.across.empty() && census.all.numbers * 3 < census.all.cells;
}

bool is_other_text(const Sheet& sheet, const Grid& grid, const Census& census) {
  return census.math_share >= 0.4F || is_list(sheet, grid, census) || is_code(census) ||
         is_contents(sheet, grid, census) || is_index(sheet, grid, census) ||
         is_formulas(sheet, grid);
}

bool is_ruled_table(const Sheet& sheet, const Grid& grid, const Census& census) {
  const bool vouched = grid.is_walled() || census.has_table_caption();
  const bool headed = has_ruled_header(sheet, grid);
  if (census.full_rows < 2 || census.filled_share < 0.4F) {
    if (is_blank_form(grid, census)) return true;
    if (census.full_rows < 4 || !(vouched || headed)) return false;
  }
  if (vouched) {
    return has_inner_ruling(grid) ||
           !(is_listing(sheet, grid) || (!grid.is_walled() && is_list(sheet, grid, census)));
  }
  const bool regular = census.full_rows >= 4 && census.filled_share > 0.9F &&
                       census.all.flush * 10 > census.all.cells * 9 && is_drawn_by_rows(grid);
  if (census.all.aligned * 2 < census.all.cells || !(has_inner_ruling(grid) || regular) ||
      is_listing(sheet, grid)) {
    return false;
  }
  if (!headed || census.full_rows < 3) return !is_other_text(sheet, grid, census);
  return grid.rows.size() <= max_rows_rising_by_chance || !is_contents(sheet, grid, census);
}

// Authors also use tables to lay out a page.
bool is_tagged_table(const Sheet& sheet, const Grid& grid, const Census& census) {
  const bool one_row =
      grid.lines.front().phrases.front().row_tag == grid.lines.back().phrases.front().row_tag;
  return !one_row && census.full_rows >= 2 && census.filled_share >= 0.5F &&
         !is_other_text(sheet, grid, census);
}

bool is_bill_for_one_item(const Sheet& sheet, const Grid& grid, const Census& census) {
  return grid.columns.size() >= 3 && census.filled_share > 0.9F && census.all.numbers >= 2 &&
         (has_ruled_header(sheet, grid) || has_bold_header(grid));
}

bool is_aligned_table(const Sheet& sheet, const Grid& grid, const Census& census) {
  if (census.full_rows < 2 || census.filled_share < 0.5F ||
      census.all.aligned * 10 < census.all.cells * 6) {
    return false;
  }
  const auto numeric = std::ranges::count_if(
      std::span(census.columns).subspan(1),
      [](const Tally& column) { return column.numbers >= 2 && column.is_numeric(); });
  const bool headed = has_ruled_header(sheet, grid) || has_bold_header(grid);
  if (census.has_table_caption()) {
    return headed || ((census.full_rows >= 3 || numeric >= 2) && !is_list(sheet, grid, census));
  }
  if (census.math_share > 0.2F || is_other_text(sheet, grid, census) || is_listing(sheet, grid)) {
    return false;
  }
  if (census.full_rows < 3) return is_bill_for_one_item(sheet, grid, census);
  if (numeric >= 2) return true;
  if (census.filled_share <= 0.7F) return false;
  if (has_ruled_header(sheet, grid)) return true;
  if (numeric == 1) return census.full_rows >= 4;
  // Words alone could be the names and addresses of authors, which are centred.
  const bool flush = census.all.flush * 10 > census.all.cells * 7;
  const bool ample = census.full_rows >= 5 || census.filled_share > 0.95F;
  return census.filled_share > 0.8F && census.full_rows >= (flush ? 4 : 8) &&
         (has_bold_header(grid) || (grid.columns.size() >= 3 && ample));
}

}  // namespace

bool is_table(Survey& survey, const Grid& grid) {
  if (grid.rows.size() < 2) return false;
  if (grid.evidence == Evidence::detector) return true;
  const Sheet& sheet = survey.sheet();
  const Census census = take_census(survey, grid);
  if (is_prose(sheet, grid, census) || is_chart(survey, grid, census) || is_diagram(grid) ||
      is_outline(sheet, grid, census))
    return false;
  if (is_page_columns(grid, census)) return false;
  if (grid.evidence == Evidence::rulings) return is_ruled_table(sheet, grid, census);
  if (grid.evidence == Evidence::tags) return is_tagged_table(sheet, grid, census);
  return is_aligned_table(sheet, grid, census);
}

}  // namespace octavo::parsing::tables
