// Tesseract, loaded by the first of these calls. Each throws Code::not_found, with the package to
// install, when it or a language is missing. One thread only.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "parse/basics/raster.h"
#include "parse/ocr/words.h"

namespace octavo::parsing::tesseract {

enum class Spread { page, scattered };

ocr::Reading read(const Raster& raster, float scale, const std::string& languages, Spread spread);

struct Orientation {
  int turns = 0;  // As View::turns.
  std::string script;
};

// Nothing when there is too little text to tell.
std::optional<Orientation> detect_orientation(const Raster& raster, float scale);

// Loads them, to fail early.
void require(const std::string& languages);

}  // namespace octavo::parsing::tesseract
