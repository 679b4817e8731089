#include "parse/vision/configuration.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "base/error.h"
#include "base/files.h"
#include "parse/basics/characters.h"

namespace octavo::vision {
namespace {

using YAML::Node;

constexpr int max_input_side = 4096;
constexpr Normalisation imagenet{.mean = {0.485F, 0.456F, 0.406F},
                                 .deviation = {0.229F, 0.224F, 0.225F}};

void demand(bool holds, std::string_view otherwise) {
  if (!holds) throw std::runtime_error{std::string{otherwise}};
}

bool has(const Node& node, const char* key) {
  return node && node.IsMap() && node[key] && !node[key].IsNull();
}

// A value of the wrong type throws, where yaml-cpp's own fallback would hide it.
template <class Value>
Value value_or(const Node& node, const char* key, Value otherwise) {
  return has(node, key) ? node[key].as<Value>() : std::move(otherwise);
}

int checked_side(int pixels) {
  demand(pixels > 0 && pixels <= max_input_side,
         concat("a side of ", pixels, " pixels is not from 1 to ", max_input_side));
  return pixels;
}

Normalisation read_normalisation(const Node& step) {
  Normalisation result = imagenet;
  result.mean = value_or(step, "mean", result.mean);
  result.deviation = value_or(step, "std", result.deviation);
  if (has(step, "scale")) {  // A number, or a quotient such as 1./255.
    std::istringstream text{step["scale"].as<std::string>()};
    text.imbue(std::locale::classic());
    float divisor = 1;
    text >> result.scale;
    if (!text.eof() && text.get() == '/') text >> divisor;
    demand(!text.fail() && text.eof() && divisor != 0, "the scale is not a number");
    result.scale /= divisor;
  }
  if (!value_or(step, "is_scale", true)) result.scale = 1;
  demand(std::ranges::count(result.deviation, 0) == 0, "a std is 0");
  return result;
}

[[noreturn]] void refuse_step(const std::string& name) {
  throw std::runtime_error{concat("Octavo cannot do the step ", name)};
}

RegionSettings read_region_settings(const Node& root) {
  RegionSettings settings;
  for (const Node& step : root["Preprocess"]) {
    const auto type = step["type"].as<std::string>();
    if (type == "Resize") {
      const auto [height, width] = step["target_size"].as<std::array<int, 2>>();
      settings.height = checked_side(height);
      settings.width = checked_side(width);
      const int interpolation = value_or(step, "interp", 2);
      if (interpolation == 1) settings.interpolation = Interpolation::linear;
      if (interpolation != 1 && interpolation != 2) refuse_step("Resize with that interp");
      if (value_or(step, "keep_ratio", false)) refuse_step("Resize with keep_ratio");
    } else if (type == "NormalizeImage") {
      settings.normalisation = read_normalisation(step);
    } else if (type == "PadStride") {
      const int stride = std::max(1, value_or(step, "stride", 32));
      if (settings.width % stride != 0 || settings.height % stride != 0) refuse_step(type);
    } else if (type != "Permute") {
      refuse_step(type);
    }
  }
  demand(settings.width > 0, "it has no Resize");
  settings.labels = value_or(root, "label_list", settings.labels);
  demand(!settings.labels.empty(), "it has no label_list");
  settings.threshold = value_or(root, "draw_threshold", settings.threshold);
  settings.max_overlap = value_or(root["NMS"], "nms_threshold", settings.max_overlap);
  settings.strides = value_or(root, "fpn_stride", settings.strides);
  for (const int stride : settings.strides) checked_side(stride);
  return settings;
}

// Calls take(name, arguments) for each step that bears on the result. Octavo's scans are grey, so
// the order of the channels does not; and labels are for training.
template <class Take>
void for_each_ocr_step(const Node& root, Take take) {
  for (const Node& step : root["PreProcess"]["transform_ops"]) {
    for (const auto& entry : step) {
      const auto name = entry.first.as<std::string>();
      if (name == "DecodeImage" || name == "ToCHWImage" || name == "KeepKeys") continue;
      if (!name.ends_with("LabelEncode")) take(name, Node{entry.second});
    }
  }
}

DetectionSettings read_detection_settings(const Node& root) {
  DetectionSettings settings{.normalisation = {.scale = 1}};
  const auto model = value_or<std::string>(root["Global"], "model_name", "");
  for_each_ocr_step(root, [&](const std::string& name, const Node& step) {
    if (name == "NormalizeImage") {
      settings.normalisation = read_normalisation(step);
    } else if (name == "DetResizeForTest" && !has(step, "image_shape")) {
      // PaddleX knows these by their names.
      const bool older = model.starts_with("PP-OCRv3") || model.starts_with("PP-OCRv4") ||
                         model.starts_with("PP-OCRv5");
      const int side = value_or(step, "resize_long", older ? 960 : settings.side);
      settings.side = checked_side(value_or(step, "limit_side_len", side));
      settings.side_is_most =
          value_or<std::string>(step, "limit_type", older ? "max" : "min") != "min";
    } else {
      refuse_step(name);
    }
  });
  const Node after = root["PostProcess"];
  if (value_or(after, "use_dilation", false)) refuse_step("use_dilation");
  if (value_or<std::string>(after, "box_type", "quad") != "quad") refuse_step("box_type");
  if (value_or<std::string>(after, "score_mode", "fast") != "fast") refuse_step("score_mode");
  settings.pixel_threshold = value_or(after, "thresh", settings.pixel_threshold);
  settings.box_threshold = value_or(after, "box_thresh", settings.box_threshold);
  settings.unclip_ratio = value_or(after, "unclip_ratio", settings.unclip_ratio);
  settings.max_boxes = value_or(after, "max_candidates", settings.max_boxes);
  demand(settings.unclip_ratio >= 0 && settings.unclip_ratio <= 10,
         "unclip_ratio is not from 0 to 10");
  return settings;
}

RecognitionSettings read_recognition_settings(const Node& root) {
  RecognitionSettings settings{.alphabet = {U""}};
  for_each_ocr_step(root, [&](const std::string& name, const Node& step) {
    if (name != "RecResizeImg") refuse_step(name);
    const auto [channels, height, width] = step["image_shape"].as<std::array<int, 3>>();
    settings.height = checked_side(height);
    settings.min_width = checked_side(width);
  });
  demand(has(root["PostProcess"], "character_dict"), "it has no character_dict");
  for (const Node& entry : root["PostProcess"]["character_dict"]) {
    std::u32string& characters = settings.alphabet.emplace_back();
    for (std::string_view text = entry.Scalar(); !text.empty();) {
      characters += parsing::take_first(text);
    }
  }
  settings.alphabet.emplace_back(U" ");
  return settings;
}

}  // namespace

Settings read_settings(const std::string& model, const std::filesystem::path& file) {
  const std::string text = read_file(file);
  try {
    const Node root = YAML::Load(text);
    if (has(root, "Preprocess")) return read_region_settings(root);
    demand(has(root, "PostProcess"), "it has neither Preprocess nor PostProcess");
    const auto decoder = value_or<std::string>(root["PostProcess"], "name", "");
    if (decoder == "DBPostProcess") return read_detection_settings(root);
    if (decoder == "CTCLabelDecode") return read_recognition_settings(root);
    refuse_step(decoder);
  } catch (const std::runtime_error& error) {  // As yaml-cpp's are too.
    throw Error{Code::unsupported,
                concat("the inference.yml of ", model, " cannot be used: ", error.what()),
                usable_models_remedy};
  }
}

}  // namespace octavo::vision
