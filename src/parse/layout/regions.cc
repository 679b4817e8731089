#include "parse/layout/regions.h"

#include <algorithm>
#include <map>

#include "parse/layout/figures.h"
#include "parse/layout/patterns.h"

namespace octavo::parsing {
namespace {

constexpr float max_figure_page_share = 0.82F;  // A scan as a whole may pass for a picture.

bool is_inset(Label label) { return label == Label::table || label == Label::figure; }

// The smallest region that holds the middle of `box`, which is on the page; or null.
const Region* region_at(std::span<const Region> regions, const Box& box) {
  const Region* smallest = nullptr;
  for (const Region& region : regions) {
    if (holds_middle(region.box, box) && (!smallest || area(region.box) < area(smallest->box))) {
      smallest = &region;
    }
  }
  return smallest;
}

// Words that are left in the region of a table or figure have turned out to be neither.
const Region* text_region_at(const Sheet& sheet, std::span<const Region> regions, const Box& box) {
  const Region* const region = region_at(regions, sheet.to_page(box));
  const bool covers = region != nullptr && !is_inset(region->label) &&
                      2 * overlap_x(sheet.from_page(region->box), box) > width(box);
  return covers ? region : nullptr;
}

// Two passages, and not a formula with its number or a label with its value.
bool stand_side_by_side(const Box& a, const Box& b, float em) {
  return overlap_x(a, b) < 0 && overlap_y(a, b) > 2 * em;
}

// One text region often holds a whole list.
bool begins_within_text(const Line& above, const Line& line) {
  if (line.verdict.judge == Judge::model) return line.verdict.begins;
  return line.bulleted || list_marker(line.text) || ends_with_leader(above.text);
}

// The model goes by fonts, which the detector cannot see. OCR knows none, so there the regions
// hold.
bool model_knows_better(const Sheet& sheet, const Verdict& verdict, const Region& region) {
  return sheet.content->page.text_source == TextSource::layer && verdict.judge == Judge::model &&
         is_heading(verdict.label) != is_heading(region.label) &&
         verdict.confidence > region.confidence;
}

}  // namespace

std::vector<Inset> take_detected_figures(Sheet& sheet, std::span<const Region> regions) {
  std::vector<Inset> figures;
  for (const Region& region : regions) {
    const Box box = sheet.from_page(region.box);
    const auto is_within = [&box](const Inset& other) { return holds_middle(other.box, box); };
    if (region.label != Label::figure || std::ranges::any_of(figures, is_within) ||
        area(box) > max_figure_page_share * sheet.width * sheet.height) {
      continue;
    }
    // Whole runs, so that a box that is a little too large cuts no line in two.
    std::vector<bool> taken(sheet.words.size());
    for (const Run& run : find_runs(sheet.words)) {
      const Region* const own = region_at(regions, sheet.to_page(run.core));
      if (holds_middle(box, run.core) && own != nullptr && own->label == Label::figure) {
        flag_words(sheet, run.words, taken);
      }
    }
    Inset& figure = figures.emplace_back(make_figure(sheet, box, take_words(sheet, taken)));
    figure.draft.verdict = {Judge::detector, Label::figure, true, region.confidence};
    std::erase_if(sheet.shapes, [&](const Shape& shape) { return holds_middle(box, shape.box); });
    std::erase_if(sheet.rules, [&](const Rule& rule) { return holds_middle(box, rule.box); });
  }
  return figures;
}

std::vector<Box> detected_tables(const Sheet& sheet, std::span<const Region> regions) {
  std::vector<Box> boxes;
  for (const Region& region : regions) {
    if (region.label == Label::table) boxes.push_back(sheet.from_page(region.box));
  }
  return boxes;
}

void part_zones(const Sheet& sheet, std::span<const Region> regions, std::vector<Zone>& zones) {
  if (regions.empty()) return;
  std::vector<Zone> parted;
  for (Zone& zone : zones) {
    std::map<const Region*, std::vector<Run>> runs;
    for (const Run& run : zone.runs) runs[text_region_at(sheet, regions, run.core)].push_back(run);
    std::vector<const Region*> to_the_right;
    for (const auto& [region, own] : runs) {
      if (region == nullptr) continue;
      const Box box = sheet.from_page(region->box);
      const auto is_to_its_left = [&](const auto& other) {
        if (other.first == nullptr) return false;
        const Box beside = sheet.from_page(other.first->box);
        return beside.x0 < box.x0 && stand_side_by_side(beside, box, sheet.body_size);
      };
      if (std::ranges::any_of(runs, is_to_its_left)) to_the_right.push_back(region);
    }
    std::erase_if(zone.runs, [&](const Run& run) {
      return std::ranges::count(to_the_right, text_region_at(sheet, regions, run.core)) > 0;
    });
    std::ranges::stable_sort(to_the_right, {},
                             [&](const Region* region) { return sheet.from_page(region->box).y0; });
    parted.push_back(std::move(zone));
    for (const Region* region : to_the_right) parted.push_back({std::move(runs[region])});
  }
  zones = std::move(parted);
}

void judge_by_regions(const Sheet& sheet, std::span<const Region> regions,
                      std::span<Column> columns) {
  if (regions.empty()) return;
  for (Column& column : columns) {
    const Region* above = nullptr;
    for (Line& line : column.lines) {
      const Region* region = text_region_at(sheet, regions, line.box);
      if (region != nullptr && model_knows_better(sheet, line.verdict, *region)) region = nullptr;
      if (region != nullptr) {
        const bool is_text = region->label == Label::text;
        const bool begins = region != above || (is_text && begins_within_text(*(&line - 1), line));
        const bool is_item = is_text && line.verdict.label == Label::list;
        line.verdict = {Judge::detector, is_item ? Label::list : region->label, begins,
                        region->confidence};
      } else if (above != nullptr && above->label != Label::text) {
        line.verdict.begins = true;
      }
      above = region;
    }
  }
}

void order_by_regions(std::span<const Region> regions, std::vector<Draft>& drafts) {
  std::multimap<std::ptrdiff_t, Draft> ordered;
  std::ptrdiff_t order = -1;
  for (Draft& draft : drafts) {
    if (const Region* region = region_at(regions, draft.box())) order = region - regions.data();
    ordered.emplace(order, std::move(draft));
  }
  drafts.clear();
  for (auto& [place, draft] : ordered) drafts.push_back(std::move(draft));
}

}  // namespace octavo::parsing
