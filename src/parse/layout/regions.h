// Merges a detector's regions with a page's words. Regions only label, group and order words, so
// what none of them covers goes through layout as on any other page.
#pragma once

#include <span>
#include <vector>

#include "parse/layout/column.h"
#include "parse/layout/zones.h"

namespace octavo::parsing {

// Removes from `sheet` the words, shapes and rules of its figure regions.
std::vector<Inset> take_detected_figures(Sheet& sheet, std::span<const Region> regions);

// The boxes of the table regions, on the sheet.
std::vector<Box> detected_tables(const Sheet& sheet, std::span<const Region> regions);

// Where regions stand side by side in one zone, each becomes a zone of its own.
void part_zones(const Sheet& sheet, std::span<const Region> regions, std::vector<Zone>& zones);

// Gives the lines that regions cover their verdicts.
void judge_by_regions(const Sheet& sheet, std::span<const Region> regions,
                      std::span<Column> columns);

// `regions` are in reading order. A draft in none of them stays after the one before it.
void order_by_regions(std::span<const Region> regions, std::vector<Draft>& drafts);

}  // namespace octavo::parsing
