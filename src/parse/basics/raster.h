// Images of a page, and how they lie on it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "octavo/document.h"

namespace octavo::parsing {

// How a part of the page is laid onto pixels.
struct View {
  Box box;
  float scale = 1;  // Pixels per point.
  int turns = 0;    // Quarter turns anticlockwise, which make text of that Flow level.
  float skew = 0;   // Further radians anticlockwise.

  // Whole pixels.
  float width() const;
  float height() const;

  // From the page to pixels, as a, b, c, d, e, f of a PDF matrix.
  std::array<float, 6> matrix() const;

  Box to_pixels(const Box& on_page) const;

  // Undoes all but the skew, so that lines of text stay level.
  Box to_page(const Box& in_pixels) const;
};

struct Raster {
  int width = 0;
  int height = 0;
  std::vector<uint8_t> pixels;  // By rows; 0 is black.

  uint8_t at(int x, int y) const { return pixels[static_cast<size_t>(y) * width + x]; }

  // Whether the middle of `box` is all dark, as no letter's is.
  bool is_solid(const Box& box) const;

  // Paints `box` in the colour around it.
  void erase(const Box& box);

  // Paints all but `boxes` white.
  void keep_only(const std::vector<Box>& boxes);
};

// A page in colour, for the detector of regions.
struct PageImage {
  View view;
  std::vector<Raster> channels;  // Red, green and blue; or none.
};

}  // namespace octavo::parsing
