// From PDF's coordinates to those of the page as it is shown.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "octavo/document.h"
#include "parse/worker/pdfium.h"

namespace octavo::parsing {

inline constexpr float max_points = 1e6F;  // Far beyond any page.

struct Point {
  float x = 0;
  float y = 0;
};

inline Point operator*(Point p, const pdfium::Matrix& m) {
  return {p.x * m.a + p.y * m.c + m.e, p.x * m.b + p.y * m.d + m.f};
}

// `m`, and then `n`.
inline pdfium::Matrix chain(const pdfium::Matrix& m, const pdfium::Matrix& n) {
  const Point origin = Point{m.e, m.f} * n;
  return {m.a * n.a + m.b * n.c,
          m.a * n.b + m.b * n.d,
          m.c * n.a + m.d * n.c,
          m.c * n.b + m.d * n.d,
          origin.x,
          origin.y};
}

// Holds no point, until it is extended.
inline constexpr Box no_bounds{std::numeric_limits<float>::max(), std::numeric_limits<float>::max(),
                               std::numeric_limits<float>::lowest(),
                               std::numeric_limits<float>::lowest()};

inline Box extended(const Box& box, Point p) {
  return {std::min(box.x0, p.x), std::min(box.y0, p.y), std::max(box.x1, p.x),
          std::max(box.y1, p.y)};
}

inline Box clipped(const Box& box, const Box& clip) {
  return {std::max(box.x0, clip.x0), std::max(box.y0, clip.y0), std::min(box.x1, clip.x1),
          std::min(box.y1, clip.y1)};
}

// False for what clipping has emptied, and for coordinates that are not numbers.
inline bool exists(const Box& box) { return box.x0 <= box.x1 && box.y0 <= box.y1; }

inline Box bounds_of(const pdfium::Rect& rect, const pdfium::Matrix& m) {
  Box box = no_bounds;
  for (const float x : {rect.left, rect.right}) {
    for (const float y : {rect.top, rect.bottom}) box = extended(box, Point{x, y} * m);
  }
  return box;
}

// Crops, turns by /Rotate, and makes y grow downwards.
inline pdfium::Matrix shown_from_pdf(pdfium::Page* page) {
  pdfium::Rect crop;
  FPDF_GetPageBoundingBox(page, &crop);
  switch (FPDFPage_GetRotation(page)) {
    case 1:
      return {0, 1, 1, 0, -crop.bottom, -crop.left};
    case 2:
      return {-1, 0, 0, 1, crop.right, -crop.bottom};
    case 3:
      return {0, -1, -1, 0, crop.top, crop.right};
    default:
      return {1, 0, 0, -1, -crop.left, crop.top};
  }
}

}  // namespace octavo::parsing
