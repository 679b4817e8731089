// Where a table's columns part: at the rulings and in the white that run down it.
#pragma once

#include <span>
#include <vector>

#include "parse/tables/phrases.h"

namespace octavo::parsing::tables {

inline constexpr float min_gutter_em = 0.14F;

// Double rules and spaced cells have two walls this near.
inline constexpr float wall_reach = 2 * touch;

// A strip of white that parts phrases. A few, such as headings over several columns, may cross it.
struct Gutter {
  float x = 0;  // Its middle.
  float breadth = 0;
};

// From the left.
std::vector<Gutter> find_gutters(std::span<const TextLine> lines);

// The sides of the table, its walls, and the gutters that the lines vote for.
std::vector<Gutter> find_borders(const Box& box, const Rulings& rulings,
                                 std::span<const TextLine> lines);

}  // namespace octavo::parsing::tables
