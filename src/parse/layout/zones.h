// Reading order: cuts a sheet along its gutters into zones that are each read from top to bottom.
#pragma once

#include <span>
#include <vector>

#include "parse/layout/draft.h"
#include "parse/layout/runs.h"

namespace octavo::parsing {

// A column, or the part of one between two things that span columns.
struct Zone {
  std::vector<Run> runs;
  std::vector<size_t> insets;  // Indices, from the top.
  Edge edge = Edge::none;
};

// In reading order. Every run and inset is in exactly one zone.
std::vector<Zone> find_zones(const Sheet& sheet, std::span<const Run> runs,
                             std::span<const Inset> insets);

}  // namespace octavo::parsing
