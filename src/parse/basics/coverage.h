// Which parts of a page are taken, to within a few points.
#pragma once

#include <algorithm>
#include <vector>

#include "parse/basics/geometry.h"

namespace octavo::parsing {

class Coverage {
 public:
  explicit Coverage(const Page& page)
      : cells_per_point_(side / std::max({page.width, page.height, 1.0F})), taken_(side * side) {}

  void add(const Box& box) {
    for (size_t row = cell(box.y0); row <= cell(box.y1); ++row) {
      for (size_t column = cell(box.x0); column <= cell(box.x1); ++column) {
        taken_[row * side + column] = 1;
      }
    }
  }

  bool holds_middle_of(const Box& box) const {
    return taken_[cell(middle_y(box)) * side + cell(middle_x(box))] != 0;
  }

 private:
  static constexpr size_t side = 384;

  size_t cell(float points) const {
    return static_cast<size_t>(std::clamp<float>(points * cells_per_point_, 0, side - 1));
  }

  float cells_per_point_;
  std::vector<uint8_t> taken_;
};

}  // namespace octavo::parsing
