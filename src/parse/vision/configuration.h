// What a model's inference.yml says of the steps before and after it. Defaults are those of the
// publisher's own program, PaddleX. A step that Octavo cannot do is refused, never skipped.
#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "parse/vision/image.h"

namespace octavo::vision {

inline constexpr const char* usable_models_remedy =
    "see docs/vision.md for the models that can be used";

// A model of the PP-DocLayout family.
struct RegionSettings {
  int width = 0;  // Of its input, to which a page is stretched.
  int height = 0;
  Interpolation interpolation = Interpolation::cubic;
  Normalisation normalisation{.scale = 1};
  std::vector<std::string> labels;
  float threshold = 0.5F;
  float max_overlap = 0.6F;  // Of two boxes with one label, as intersection over union.
  std::vector<int> strides;  // Of the grids of a PicoDet that leaves its boxes undecoded.
};

// PP-OCR's first model, which finds lines.
struct DetectionSettings {
  int side = 736;  // The least that the shorter side may be, or the most for the longer.
  bool side_is_most = false;
  Normalisation normalisation;
  float pixel_threshold = 0.3F;
  float box_threshold = 0.6F;
  float unclip_ratio = 2;
  size_t max_boxes = 1000;
};

// PP-OCR's second model, which reads a line.
struct RecognitionSettings {
  int height = 48;
  int min_width = 320;
  std::vector<std::u32string> alphabet;  // By class: the blank, the dictionary, a space.
};

using Settings = std::variant<RegionSettings, DetectionSettings, RecognitionSettings>;

// `model` is what errors call it.
Settings read_settings(const std::string& model, const std::filesystem::path& file);

}  // namespace octavo::vision
