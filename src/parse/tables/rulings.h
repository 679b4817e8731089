// The lines that a reader sees on a sheet, however many strokes and fills they were drawn with.
#pragma once

#include <span>
#include <vector>

#include "parse/layout/sheet.h"

namespace octavo::parsing::tables {

// How far apart two lines may end, in points, and still be seen to meet.
inline constexpr float touch = 3;

struct Ruling {
  float at = 0;  // y for a ruling that runs across, x for one that runs down.
  float from = 0;
  float to = 0;
  bool drawn = true;  // Otherwise it is the edge of a shaded area.

  float length() const { return to - from; }
  bool reaches(float position) const { return position >= from && position <= to; }
};

// Word processors rule and shade a table cell by cell. Where two such pieces meet, a column ends,
// though nothing shows there.
struct Joint {
  float at = 0;  // The height of the ruling.
  float x = 0;
};

// Each list is ordered by `at`.
struct Rulings {
  std::vector<Ruling> across;
  std::vector<Ruling> down;
  std::vector<Joint> joints;

  // Those that enter `box`, cut to it.
  Rulings inside(const Box& box) const;
  // Whether one runs down between `x0` and `x1` at the height `y`.
  bool has_wall(float x0, float x1, float y) const;
};

// `typed` are rows of dashes that stand for rules.
Rulings find_rulings(const Sheet& sheet, std::span<const Box> typed);

// Those with `low` <= at <= `high`.
std::span<const Ruling> between(std::span<const Ruling> rulings, float low, float high);

// The rulings across that are interrupted between columns, each made whole. Lattices stay apart.
std::vector<Ruling> bridge_gaps(std::vector<Ruling> across, std::span<const Box> lattices);

// The bounds of each set of rulings that meet one another and have one running down their inside.
std::vector<Box> find_lattices(const Rulings& rulings);

}  // namespace octavo::parsing::tables
