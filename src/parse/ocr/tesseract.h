// Tesseract, loaded by the first of these calls. Each throws Code::not_found, with the package to
// install, when it or a language is missing. One thread only.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "parse/ocr/raster.h"

namespace octavo::parsing::tesseract {

// All lengths are pixels.
struct Word {
  std::u32string text;
  Box box;
  float confidence = 0;  // From 0 to 100.
  bool space_before = true;
};

struct Line {
  std::vector<Word> words;
  float baseline = 0;
  float size = 0;        // The em.
  bool upright = false;  // A column of Chinese or Japanese, or sideways text.
};

struct Reading {
  std::vector<Line> lines;
  std::vector<Box> pictures;
};

enum class Spread { page, scattered };

Reading read(const Raster& raster, float scale, const std::string& languages, Spread spread);

struct Orientation {
  int turns = 0;  // As View::turns.
  std::string script;
};

// Nothing when there is too little text to tell.
std::optional<Orientation> detect_orientation(const Raster& raster, float scale);

// Loads them, to fail early.
void require(const std::string& languages);

}  // namespace octavo::parsing::tesseract
