// From PDF's coordinates to those of the page as it is shown.
#pragma once

#include "parse/basics/geometry.h"
#include "parse/worker/pdfium.h"

namespace octavo::parsing {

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

inline Box bounds_of(const pdfium::Rect& rect, const pdfium::Matrix& m) {
  Box box = no_box;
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
