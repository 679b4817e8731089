#include "parse/tables/inset.h"

#include <array>

#include "parse/layout/lines.h"

namespace octavo::parsing::tables {
namespace {

std::string spell(const Sheet& sheet, const GridCell& cell) {
  std::vector<Phrase> phrases = cell.phrases;
  std::ranges::sort(phrases, {}, [](const Phrase& phrase) {
    return std::pair(phrase.turned_from, phrase.drawn());
  });
  std::string text;
  for (auto next = phrases.begin(); next != phrases.end();) {
    const Sheet* turned_from = next->turned_from;
    const Sheet& own = turned_from ? *turned_from : sheet;
    std::vector<Word> words;
    for (; next != phrases.end() && next->turned_from == turned_from; ++next) {
      for (const Word& word : next->words) words.push_back(without_leader(own, word));
    }
    if (!text.empty()) text += ' ';
    text += running_text(own, words);
  }
  return text;
}

// The top of each row and the bottom of the last.
std::vector<float> find_row_borders(const Grid& grid) {
  std::vector<float> borders{grid.box.y0};
  for (const Row& row : std::span(grid.rows).subspan(1)) {
    const std::span<const Ruling> rulings = grid.rulings_above(row.begin);
    const float between = (grid.lines[row.begin - 1].box.y1 + grid.lines[row.begin].box.y0) / 2;
    // Lines in types of very different sizes may overlap.
    borders.push_back(std::max(borders.back(), rulings.empty() ? between : rulings.front().at));
  }
  borders.push_back(std::max(borders.back(), grid.box.y1));
  return borders;
}

}  // namespace

Inset make_inset(const Sheet& sheet, const Grid& grid) {
  constexpr std::array reasons{"text set between ruled lines", "tagged as a table",
                               "text aligned in columns", "detected as a table"};
  Inset inset{.box = grid.box};
  inset.draft.set_kind(BlockKind::table, reasons[static_cast<size_t>(grid.evidence)]);
  Block& block = inset.draft.block;
  block.places = {sheet.place(grid.box)};
  const std::vector<float> borders = find_row_borders(grid);
  for (const GridCell& cell : grid.cells) {
    const Box box{grid.columns[cell.first_column].x0, borders[cell.first_row],
                  grid.columns[cell.last_column].x1, borders[cell.last_row + 1]};
    block.cells.push_back({.row = cell.first_row,
                           .column = cell.first_column,
                           .row_span = cell.last_row - cell.first_row + 1,
                           .column_span = cell.last_column - cell.first_column + 1,
                           .header = grid.rows[cell.first_row].begin < grid.header_lines,
                           .text = spell(sheet, cell),
                           .page = block.places.front().page,
                           .box = sheet.to_page(box)});
  }
  return inset;
}

}  // namespace octavo::parsing::tables
