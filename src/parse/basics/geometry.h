// Arithmetic on points, boxes and sizes.
#pragma once

#include <algorithm>
#include <cmath>

#include "octavo/document.h"

namespace octavo::parsing {

inline constexpr float far_away = 1e9F;  // Beyond any page, yet safe to add and subtract.
inline constexpr Box no_box{far_away, far_away, -far_away, -far_away};  // Neutral in unite().

struct Point {
  float x = 0;
  float y = 0;

  Point operator+(Point other) const { return {x + other.x, y + other.y}; }
  Point operator-(Point other) const { return {x - other.x, y - other.y}; }
  Point operator*(float factor) const { return {x * factor, y * factor}; }
};

inline Box box_of(const Page& page) { return {0, 0, page.width, page.height}; }

inline float width(const Box& box) { return box.x1 - box.x0; }
inline float height(const Box& box) { return box.y1 - box.y0; }
inline float shorter_side(const Box& box) { return std::min(width(box), height(box)); }
inline float longer_side(const Box& box) { return std::max(width(box), height(box)); }
inline float area(const Box& box) { return width(box) * height(box); }
inline float middle_x(const Box& box) { return (box.x0 + box.x1) / 2; }
inline float middle_y(const Box& box) { return (box.y0 + box.y1) / 2; }

inline Box unite(const Box& a, const Box& b) {
  return {std::min(a.x0, b.x0), std::min(a.y0, b.y0), std::max(a.x1, b.x1), std::max(a.y1, b.y1)};
}

inline Box extended(const Box& box, Point p) { return unite(box, {p.x, p.y, p.x, p.y}); }

inline Box clipped(const Box& box, const Box& clip) {
  return {std::max(box.x0, clip.x0), std::max(box.y0, clip.y0), std::min(box.x1, clip.x1),
          std::min(box.y1, clip.y1)};
}

// False for what clipping has emptied, and for coordinates that are not numbers.
inline bool exists(const Box& box) { return box.x0 <= box.x1 && box.y0 <= box.y1; }

inline Box transposed(const Box& box) { return {box.y0, box.x0, box.y1, box.x1}; }

inline Box grow(const Box& box, float margin) {
  return {box.x0 - margin, box.y0 - margin, box.x1 + margin, box.y1 + margin};
}

// Negative for boxes that are apart: minus the gap between them.
inline float overlap_x(const Box& a, const Box& b) {
  return std::min(a.x1, b.x1) - std::max(a.x0, b.x0);
}
inline float overlap_y(const Box& a, const Box& b) {
  return std::min(a.y1, b.y1) - std::max(a.y0, b.y0);
}

// The wider of the gaps across and down. Negative for boxes that overlap.
inline float distance_between(const Box& a, const Box& b) {
  return -std::min(overlap_x(a, b), overlap_y(a, b));
}

inline bool encloses(const Box& outer, const Box& inner) { return unite(outer, inner) == outer; }

inline bool holds_middle(const Box& outer, const Box& inner) {
  const float x = middle_x(inner);
  const float y = middle_y(inner);
  return x >= outer.x0 && x <= outer.x1 && y >= outer.y0 && y <= outer.y1;
}

// Whether two positive values differ by at most `share` of the larger.
inline bool within(float a, float b, float share) {
  return std::abs(a - b) <= share * std::max(a, b);
}

// A type size to the quarter point, so that sizes which print alike compare equal.
inline float rounded_size(float size) { return std::max(0.25F, std::floor(size * 4 + 0.5F) / 4); }

}  // namespace octavo::parsing
