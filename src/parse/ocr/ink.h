// What can be told from the image of a page without reading it.
#pragma once

#include <vector>

#include "parse/basics/raster.h"

namespace octavo::parsing {

// What the dark pixels are like.
struct Ink {
  int strokes = 0;         // Level runs no longer than a letter is wide.
  float stroke_share = 0;  // Of all ink, in such runs.
  float page_share = 0;    // Of all pixels.
};
Ink measure_ink(const Raster& raster, float scale);

// How the lines of text lie: `turns` is 0 or 1, since up and down look alike here.
struct Lie {
  int turns = 0;
  float skew = 0;
};
Lie find_lie(const Raster& raster);

// Long thin lines, in pixels.
std::vector<Box> find_lines(const Raster& raster, float scale);

}  // namespace octavo::parsing
