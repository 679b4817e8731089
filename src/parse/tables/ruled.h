// Finds where rulings of one width stand over one another with columns of text between them.
#pragma once

#include <span>
#include <vector>

#include "parse/tables/survey.h"

namespace octavo::parsing::tables {

// Rulings across that begin and end alike. The top and bottom of a lattice count as such.
struct Stack {
  float x0 = 0;
  float x1 = 0;
  std::vector<float> levels;  // From the top.
};

// The widest first, so that the short rulings inside a table are not taken for one.
std::vector<Stack> find_stacks(const Rulings& rulings, std::span<const Box> lattices);

// The parts of `stack` that may be tables.
std::vector<Box> find_ruled_regions(Survey& survey, const Stack& stack,
                                    std::span<const Box> lattices);

}  // namespace octavo::parsing::tables
