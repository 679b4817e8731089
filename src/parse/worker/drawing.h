// A page's paths and images as rules and shapes.
#pragma once

#include <span>

#include "parse/content.h"
#include "parse/worker/objects.h"

namespace octavo::parsing {

// What OCR needs to know beyond the shapes.
struct DrawingFacts {
  int outlines = 0;      // Filled paths that look like letters.
  float scan_scale = 0;  // Pixels per point of the largest image.
};

DrawingFacts read_drawing(std::span<const PlacedObject> objects, PageContent& content);

}  // namespace octavo::parsing
