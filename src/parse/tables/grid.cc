#include "parse/tables/grid.h"

#include "parse/tables/borders.h"
#include "parse/tables/cells.h"
#include "parse/tables/header.h"
#include "parse/tables/rows.h"
#include "parse/tables/widen.h"

namespace octavo::parsing::tables {
namespace {

constexpr size_t max_slots_per_phrase = 24;

// An underline hugs the baseline, and begins and ends with words.
bool is_underline(const Ruling& ruling, std::span<const TextLine> lines) {
  constexpr float slack = 1.5F;
  const auto below = std::ranges::upper_bound(lines, ruling.at + slack, {}, &TextLine::baseline);
  if (below == lines.begin()) return false;
  const TextLine& line = *(below - 1);
  if (ruling.at - line.baseline > 0.25F * line.size) return false;
  return std::ranges::any_of(line.phrases, [&ruling](const Phrase& phrase) {
    return ruling.from > phrase.box.x0 - slack && ruling.to < phrase.box.x1 + phrase.size / 2;
  });
}

size_t count_phrases(std::span<const TextLine> lines) {
  size_t count = 0;
  for (const TextLine& line : lines) count += line.phrases.size();
  return count;
}

}  // namespace

bool Grid::is_walled() const {
  const auto walled = [](const Column& column) { return column.walled_share > 0.5F; };
  return std::ranges::count_if(columns, walled) * 2 >= std::ssize(columns);
}

std::span<const Ruling> Grid::rulings_above(size_t below) const {
  if (below == 0) return {};
  return between(rulings.across, middle_y(lines[below - 1].box), middle_y(lines[below].box));
}

bool Grid::is_ruled_above(size_t below, int column) const {
  return std::ranges::any_of(
      rulings_above(below), [&](const Ruling& ruling) { return crosses(ruling, columns[column]); });
}

int Grid::count_ruled_above(size_t below) const {
  if (rulings_above(below).empty()) return 0;
  int count = 0;
  for (int column = 0; column < std::ssize(columns); ++column) {
    count += is_ruled_above(below, column);
  }
  return count;
}

std::optional<Grid> make_grid(Survey& survey, const Box& box, Evidence evidence) {
  Grid grid{.evidence = evidence, .box = box};
  grid.lines =
      evidence == Evidence::alignment ? survey.lines_in(box) : survey.lines_with_turned_in(box);
  if (grid.lines.size() < 2) return std::nullopt;
  for (const TextLine& line : grid.lines) {
    const float overhang = 0.12F * line.size;  // Of ascenders and descenders.
    grid.box =
        unite(grid.box, {line.box.x0, line.box.y0 - overhang, line.box.x1, line.box.y1 + overhang});
  }
  grid.rulings = survey.rulings().inside(grid.box);
  const size_t most_borders = find_gutters(grid.lines).size() + grid.rulings.down.size() / 8;
  const size_t slots = grid.lines.size() * most_borders;
  if (slots > max_slots_per_phrase * count_phrases(grid.lines) ||
      !survey.spend(slots + survey.rulings().down.size())) {
    return std::nullopt;
  }
  std::erase_if(grid.rulings.across,
                [&grid](const Ruling& ruling) { return is_underline(ruling, grid.lines); });
  grid.columns = find_columns(survey.sheet(), grid.box, grid.rulings, grid.lines);
  if (grid.columns.size() < 2) return std::nullopt;
  grid.header_lines = count_header_lines(survey.sheet(), grid);
  widen_phrases(grid);
  grid.rows = find_rows(grid);
  grid.cells = find_cells(grid);
  return grid;
}

}  // namespace octavo::parsing::tables
