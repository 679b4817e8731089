#include "parse/tables/tables.h"

#include <map>

#include "parse/layout/tags.h"
#include "parse/tables/aligned.h"
#include "parse/tables/drawing_order.h"
#include "parse/tables/inset.h"
#include "parse/tables/ruled.h"
#include "parse/tables/verdict.h"

namespace octavo::parsing {
namespace tables {
namespace {

constexpr int max_halvings = 3;

class Finder {
 public:
  Finder(const Sheet& sheet, std::span<const Sheet> others) : survey_(sheet, others) {}

  void find_ruled() {
    const std::vector<Box> lattices = find_lattices(survey_.rulings());
    for (const Stack& stack : find_stacks(survey_.rulings(), lattices)) {
      for (const Box& region : find_ruled_regions(survey_, stack, lattices)) {
        if (survey_.meets_table(region)) continue;
        const Box grown = is_complete(region) ? region : grow_region(survey_, region, true);
        if (!try_region(grown, Evidence::rulings) && grown != region) {
          try_region(region, Evidence::rulings);
        }
      }
    }
  }

  void find_tagged() {
    std::map<int32_t, Box> regions;
    for (const Phrase& phrase : survey_.phrases()) {
      const int32_t table = enclosing_tag(survey_.sheet(), phrase.row_tag, "Table");
      if (table < 0 || !survey_.is_free(phrase)) continue;
      Box& region = regions.try_emplace(table, no_box).first->second;
      region = unite(region, phrase.box);
    }
    for (const auto& [table, region] : regions) {
      if (!survey_.meets_table(region)) try_region(region, Evidence::tags);
    }
  }

  void find_aligned() {
    Box tried = no_box;
    Box first_seed = no_box;
    for (const Box& seed : find_row_seeds(survey_)) {
      // The first seed may have strayed into the next column of the page.
      const bool is_new = !encloses(tried, seed) || width(seed) < 0.6F * width(first_seed);
      if (!is_new || survey_.meets_table(seed)) continue;
      first_seed = seed;
      tried = grow_region(survey_, seed, false);
      if (height(tried) > 2 * height(seed)) try_region(tried, Evidence::alignment);
    }
  }

  void find_detected(const Box& region) {
    const Box fitted = fit_to_text(region);
    if (fitted != no_box && !survey_.meets_table(fitted)) try_region(fitted, Evidence::detector);
  }

  std::vector<Inset> take(Sheet& sheet, std::span<Sheet> others) {
    if (insets_.empty()) return {};
    // Leaders and typed rules are in no phrase.
    std::vector<bool> in_phrase(sheet.words.size());
    for (const Phrase& phrase : survey_.phrases()) flag_words(sheet, phrase.words, in_phrase);
    std::vector<bool> taken(sheet.words.size());
    for (size_t index = 0; index < taken.size(); ++index) {
      const Word& word = sheet.words[index];
      taken[index] = in_phrase[index] ? survey_.is_claimed(word) : is_in_table(word.box);
    }
    take_words(sheet, taken);
    std::erase_if(sheet.rules, [this](const Rule& rule) { return is_in_table(rule.box); });
    std::erase_if(sheet.shapes, [this](const Shape& shape) { return is_in_table(shape.box); });
    for (Sheet& other : others) {
      std::erase_if(other.words, [this](const Word& word) { return survey_.is_claimed(word); });
    }
    return std::move(insets_);
  }

 private:
  // A rough box may graze the text beside a table, or hold its caption.
  Box fit_to_text(const Box& region) {
    Box fitted = no_box;
    for (TextLine& line : survey_.lines_in(region)) {
      std::erase_if(line.phrases, [&](const Phrase& at) { return !holds_middle(region, at.box); });
      if (line.phrases.size() == 1 && is_caption(survey_.sheet(), line.phrases.front())) continue;
      for (const Phrase& phrase : line.phrases) fitted = unite(fitted, phrase.box);
    }
    if (fitted == no_box) return fitted;
    const Box near = grow(fitted, survey_.sheet().body_size);
    for (const Ruling& ruling : between(survey_.rulings().across, near.y0, near.y1)) {
      const Box box{ruling.from, ruling.at, ruling.to, ruling.at};
      const bool fits = box.x0 > region.x0 - 2 * touch && box.x1 < region.x1 + 2 * touch;
      if (fits) fitted = unite(fitted, box);
    }
    return fitted;
  }

  // A table that has a frame and its header inside it ends at the frame.
  bool is_complete(const Box& region) {
    const auto is_walled_at = [&](float x) {
      return survey_.rulings().has_wall(x - touch, x + touch, middle_y(region));
    };
    if (!is_walled_at(region.x0) || !is_walled_at(region.x1)) return false;
    const std::vector<TextLine> lines = survey_.lines_in(region);
    return lines.size() > 2 && lines.front().is_bold() && !lines.back().is_bold() &&
           lines.front().phrases.size() >= lines.back().phrases.size();
  }

  bool try_region(const Box& region, Evidence evidence, int halvings = 0) {
    const std::optional<Grid> grid = make_grid(survey_, region, evidence);
    if (!grid) return false;
    if (evidence != Evidence::detector && halvings < max_halvings && try_halves(*grid, halvings))
      return true;
    if (!is_table(survey_, *grid)) return false;
    survey_.claim(grid->box, grid->lines);
    insets_.push_back(make_inset(survey_.sheet(), *grid));
    return true;
  }

  // Two things that stand side by side, with no ruling or cell to join them.
  bool try_halves(const Grid& grid, int halvings) {
    const std::optional<int> second =
        find_second_block(std::span(grid.lines).subspan(grid.header_lines), grid.columns.size());
    if (!second) return false;
    const Box& box = grid.box;
    const float x = grid.columns[*second].x0;
    const auto joins = [x](const Ruling& ruling) { return ruling.reaches(x); };
    const auto spans = [&second](const GridCell& cell) {
      return cell.first_column < *second && cell.last_column >= *second;
    };
    if (std::ranges::any_of(grid.rulings.across, joins) || std::ranges::any_of(grid.cells, spans))
      return false;
    bool found = false;
    for (const Box& half : {Box{box.x0, box.y0, x, box.y1}, Box{x, box.y0, box.x1, box.y1}}) {
      const Box fitted = fit_to_text(half);
      found |= fitted != no_box && try_region(fitted, grid.evidence, halvings + 1);
    }
    return found;
  }

  bool is_in_table(const Box& box) const {
    return std::ranges::any_of(
        insets_, [&box](const Inset& inset) { return encloses(grow(inset.box, 2 * touch), box); });
  }

  Survey survey_;
  std::vector<Inset> insets_;
};

}  // namespace
}  // namespace tables

std::vector<Inset> take_tables(Sheet& sheet, std::span<Sheet> others) {
  tables::Finder finder(sheet, others);
  finder.find_ruled();
  finder.find_tagged();
  finder.find_aligned();
  return finder.take(sheet, others);
}

std::vector<Inset> take_tables_in(Sheet& sheet, std::span<Sheet> others,
                                  std::span<const Box> regions) {
  if (regions.empty()) return {};
  tables::Finder finder(sheet, others);
  for (const Box& region : regions) finder.find_detected(region);
  return finder.take(sheet, others);
}

}  // namespace octavo::parsing
