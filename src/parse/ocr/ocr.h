// Reads a page's image, and puts the words among its glyphs for layout to find.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "parse/basics/raster.h"
#include "parse/ocr/plan.h"
#include "parse/ocr/words.h"

namespace octavo::parsing {

// Reads an image of `scale` pixels per point.
using ReadText = std::function<ocr::Reading(const Raster&, float scale)>;

struct OcrJob {
  OcrPlan plan;
  std::string languages;  // Or "auto".
  float scan_scale = 0;   // Pixels per point of the page's largest image.
  std::function<Raster(const View&)> render;
  ReadText ppocr;  // Empty: Tesseract reads.
};

// When it has found words, it sets the page's text_source and returns the view in which they were
// level. `warnings` hears of doubts.
std::optional<View> run_ocr(const OcrJob& job, PageContent& content,
                            std::vector<Warning>& warnings);

}  // namespace octavo::parsing
