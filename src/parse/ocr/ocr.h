// Reads a page's image, and puts the words among its glyphs for layout to find.
#pragma once

#include <functional>
#include <string>

#include "parse/ocr/plan.h"
#include "parse/ocr/raster.h"

namespace octavo::parsing {

struct OcrJob {
  OcrPlan plan;
  std::string languages;  // Or "auto".
  float scan_scale = 0;   // Pixels per point of the page's largest image.
  std::function<Raster(const View&)> render;
};

// Sets the page's text_source when it has found words. `warnings` hears of doubts.
void run_ocr(const OcrJob& job, PageContent& content, std::vector<Warning>& warnings);

}  // namespace octavo::parsing
