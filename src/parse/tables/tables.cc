#include "parse/tables/tables.h"

#include "parse/layout/lines.h"
#include "parse/tables/aligned.h"
#include "parse/tables/ruled.h"
#include "parse/tables/verdict.h"

namespace octavo::parsing {
namespace tables {
namespace {

std::string spell(const Sheet& sheet, const GridCell& cell) {
  std::vector<Word> words;
  for (const Phrase& phrase : cell.phrases) {
    for (const Word& word : phrase.words) words.push_back(without_leader(sheet, word));
  }
  std::ranges::sort(words, {}, &Word::begin);
  return running_text(sheet, words);
}

// The top of each row and the bottom of the last.
std::vector<float> find_row_borders(const Grid& grid) {
  std::vector<float> borders{grid.box.y0};
  for (const Row& row : std::span(grid.rows).subspan(1)) {
    const std::span<const Ruling> rulings = grid.rulings_above(row.begin);
    const float between = (grid.lines[row.begin - 1].box.y1 + grid.lines[row.begin].box.y0) / 2;
    borders.push_back(rulings.empty() ? between : rulings.front().at);
  }
  borders.push_back(grid.box.y1);
  return borders;
}

Inset make_inset(const Sheet& sheet, const Grid& grid, Evidence evidence) {
  Inset inset{.box = grid.box};
  inset.draft.set_kind(BlockKind::table,
                       evidence == Evidence::rulings ? "ruled cells" : "text aligned in columns");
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

class Finder {
 public:
  explicit Finder(const Sheet& sheet) : survey_(sheet) {}

  void find_ruled() {
    const std::vector<Box> lattices = find_lattices(survey_.rulings());
    for (const Stack& stack : find_stacks(survey_.rulings(), lattices)) {
      for (const Box& region : find_ruled_regions(survey_, stack, lattices)) {
        if (survey_.meets_table(region)) continue;
        const Box grown = grow_past_rulings(survey_, region);
        if (!try_region(grown, Evidence::rulings) && grown != region) {
          try_region(region, Evidence::rulings);
        }
      }
    }
  }

  void find_aligned() {
    Box tried = no_box;
    for (const Box& seed : find_row_seeds(survey_)) {
      if (unite(tried, seed) == tried || survey_.meets_table(seed)) continue;
      tried = grow_from_seed(survey_, seed);
      if (height(tried) > 2 * height(seed)) try_region(tried, Evidence::alignment);
    }
  }

  std::vector<Inset> take(Sheet& sheet) {
    if (insets_.empty()) return {};
    const auto in_table = [this](const Box& box) {
      return std::ranges::any_of(insets_, [&box](const Inset& inset) {
        const Box outer = grow(inset.box, 2 * touch);
        return unite(outer, box) == outer;
      });
    };
    std::vector<bool> taken = survey_.claimed();
    for (size_t index = 0; index < taken.size(); ++index) {
      const Word& word = sheet.words[index];
      if (!taken[index]) taken[index] = is_filler(sheet, word) && in_table(word.box);
    }
    take_words(sheet, taken);
    std::erase_if(sheet.rules, [&](const Rule& rule) { return in_table(rule.box); });
    std::erase_if(sheet.shapes, [&](const Shape& shape) { return in_table(shape.box); });
    return std::move(insets_);
  }

 private:
  bool try_region(const Box& region, Evidence evidence) {
    const std::optional<Grid> grid = make_grid(survey_, region);
    if (!grid || !is_table(survey_, *grid, evidence)) return false;
    std::vector<Phrase> phrases;
    for (const GridCell& cell : grid->cells) {
      phrases.insert(phrases.end(), cell.phrases.begin(), cell.phrases.end());
    }
    survey_.claim(grid->box, phrases);
    insets_.push_back(make_inset(survey_.sheet(), *grid, evidence));
    return true;
  }

  Survey survey_;
  std::vector<Inset> insets_;
};

}  // namespace
}  // namespace tables

std::vector<Inset> take_tables(Sheet& sheet) {
  tables::Finder finder(sheet);
  finder.find_ruled();
  finder.find_aligned();
  return finder.take(sheet);
}

}  // namespace octavo::parsing
