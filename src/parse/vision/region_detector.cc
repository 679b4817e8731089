#include "parse/vision/region_detector.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "base/trace.h"
#include "parse/basics/geometry.h"

namespace octavo::vision {
namespace {

using parsing::Label;
using parsing::PageImage;
using parsing::Region;

constexpr size_t cpu_batch_pages = 2;  // Each thread holds a batch's activations.
constexpr size_t accelerator_batch_pages = 8;
constexpr float max_overlap_of_unlike = 0.98F;
constexpr size_t max_candidates = 1000;

// The labels of the PP-DocLayout models, and of PicoDet on CDLA and PubLayNet. Others, such as
// inline_formula and aside_text, leave their words to the lines around them.
const std::map<std::string_view, Label>& meanings() {
  using enum Label;
  static const std::map<std::string_view, Label> kinds{
      {"abstract", text},
      {"algorithm", code},
      {"chart", figure},
      {"chart_title", caption},
      {"content", text},
      {"display_formula", formula},
      {"doc_title", title},
      {"equation", formula},
      {"figure", figure},
      {"figure_caption", caption},
      {"figure_title", caption},
      {"footer", running_head},
      {"footnote", footnote},
      {"formula", formula},
      {"header", running_head},
      {"image", figure},
      {"list", text},
      {"number", running_head},
      {"paragraph_title", heading},
      {"reference", text},
      {"reference_content", text},
      {"seal", figure},
      {"table", table},
      {"table_caption", caption},
      {"table_title", caption},
      {"text", text},
      {"title", heading},
      {"vertical_text", text},
      {"vision_footnote", text},
  };
  return kinds;
}

float intersection_over_union(const Box& a, const Box& b) {
  using namespace parsing;
  const float shared = std::max(0.0F, overlap_x(a, b)) * std::max(0.0F, overlap_y(a, b));
  return shared / (area(a) + area(b) - shared);
}

std::vector<Detection> without_repeats(std::vector<Detection> candidates, float max_overlap) {
  std::ranges::stable_sort(candidates, std::greater{}, &Detection::score);
  candidates.resize(std::min(candidates.size(), max_candidates));
  std::vector<Detection> kept;
  for (const Detection& candidate : candidates) {
    const auto repeats = [&](const Detection& surer) {
      return intersection_over_union(surer.box, candidate.box) >=
             (surer.label == candidate.label ? max_overlap : max_overlap_of_unlike);
    };
    if (std::ranges::none_of(kept, repeats)) kept.push_back(candidate);
  }
  return kept;
}

std::vector<Detection> tidy(std::vector<Detection> candidates, const Raster& image,
                            float max_overlap) {
  const Box whole{0, 0, static_cast<float>(image.width), static_cast<float>(image.height)};
  for (Detection& candidate : candidates) candidate.box = parsing::clipped(candidate.box, whole);
  std::erase_if(candidates, [](const Detection& found) {  // Also what is not a number.
    return !(found.box.x0 < found.box.x1 && found.box.y0 < found.box.y1) ||
           !std::isfinite(found.order + found.precedence);
  });
  std::vector<Detection> kept = without_repeats(std::move(candidates), max_overlap);
  std::ranges::stable_sort(
      kept, {}, [](const Detection& found) { return std::pair{found.order, -found.precedence}; });
  return kept;
}

// PicoDet gives the distance to a side as the logits of 0, 1, 2... strides.
float expected_strides(std::span<const float> logits) {
  const float most = std::ranges::max(logits);
  float total = 0;
  float weighted = 0;
  for (size_t strides = 0; strides < logits.size(); ++strides) {
    const float weight = std::exp(logits[strides] - most);
    total += weight;
    weighted += weight * strides;
  }
  return weighted / total;
}

}  // namespace

RegionDetector::RegionDetector(std::string name, const std::filesystem::path& file,
                               RegionSettings settings, VisionDevice device)
    : settings_(std::move(settings)), network_(std::move(name), file, device) {
  const auto image = std::ranges::find(network_.inputs(), "image", &Port::name);
  network_.expect(image != network_.inputs().end() && image->shape.size() == 4,
                  "take a batch of images as \"image\"");
  for (const Port& input : network_.inputs()) {
    network_.expect(&input == &*image || input.name == "im_shape" || input.name == "scale_factor",
                    "do with the inputs image, im_shape and scale_factor");
  }
  network_.expect(image->shape[0] <= 1, "take one image, or any number of them");
  network_.expect(network_.outputs().size() >= 2, "give boxes and their counts");
  fixed_batch_ = std::max<int64_t>(image->shape[0], 0);
}

size_t RegionDetector::batch_pages() const {
  if (fixed_batch_ > 0) return fixed_batch_;
  return network_.on_cpu() ? cpu_batch_pages : accelerator_batch_pages;
}

bool RegionDetector::leaves_boxes_undecoded() const {
  return network_.outputs().size() == 2 * settings_.strides.size() &&
         network_.outputs()[0].shape.size() == 3;
}

std::vector<Output> RegionDetector::run(std::span<const PageImage* const> images,
                                        const std::stop_token& stop) const {
  const int width = settings_.width;
  const int height = settings_.height;
  const size_t plane = static_cast<size_t>(width) * height;
  std::vector<float> pixels(images.size() * 3 * plane);
  std::vector<float> sizes;
  std::vector<float> factors;
  for (size_t index = 0; index < images.size(); ++index) {
    const std::vector<Raster>& channels = images[index]->channels;
    for (int channel = 0; channel < 3; ++channel) {
      normalise(resize(channels[channel], width, height, settings_.interpolation),
                settings_.normalisation, channel, &pixels[(index * 3 + channel) * plane], width);
    }
    sizes.insert(sizes.end(), {1.0F * height, 1.0F * width});
    factors.insert(factors.end(),
                   {1.0F * height / channels[0].height, 1.0F * width / channels[0].width});
  }
  const int64_t count = std::ssize(images);
  std::vector<Input> inputs;
  for (const Port& port : network_.inputs()) {
    inputs.push_back(port.name == "image"
                         ? Input{{count, 3, height, width}, pixels}
                         : Input{{count, 2}, port.name == "im_shape" ? sizes : factors});
  }
  // A third output, of masks, is not asked for.
  return network_.run(inputs, leaves_boxes_undecoded() ? network_.outputs().size() : 2, stop);
}

// A row is a label, a score, a box in the image's own pixels, and perhaps its order. The second
// output counts each image's rows.
std::vector<Detection> RegionDetector::read_rows(std::span<const Output> outputs,
                                                 size_t image) const {
  const Dimensions& shape = outputs[0].shape();
  const std::span<const float> values = outputs[0].floats();
  const std::vector<int64_t> counts = outputs[1].integers();
  network_.expect(shape.size() == 2 && shape[1] >= 6 && shape[1] <= 8 && image < counts.size() &&
                      std::ranges::min(counts) >= 0 && std::ranges::max(counts) <= shape[0] &&
                      std::reduce(counts.begin(), counts.end()) * shape[1] <= std::ssize(values),
                  "give boxes and their counts");
  const int64_t first = std::reduce(counts.begin(), counts.begin() + image);
  std::vector<Detection> found;
  for (int64_t index = first; index < first + counts[image]; ++index) {
    const auto row = values.subspan(index * shape[1], shape[1]);
    if (!(row[1] > settings_.threshold && row[0] >= 0)) continue;
    network_.expect(row[0] < settings_.labels.size(), "keep to its label_list");
    found.push_back({static_cast<int>(row[0]), row[1], Box{row[2], row[3], row[4], row[5]},
                     row.size() > 6 ? row[6] : -1, row.size() > 7 ? row[7] : 0});
  }
  return found;
}

// For each stride there is a grid of scores, and then for each a grid of distances to four sides.
std::vector<Detection> RegionDetector::read_grids(std::span<const Output> outputs, size_t image,
                                                  const Raster& size) const {
  const size_t labels = settings_.labels.size();
  const float x_scale = 1.0F * size.width / settings_.width;
  const float y_scale = 1.0F * size.height / settings_.height;
  std::vector<Detection> found;
  for (size_t level = 0; level < settings_.strides.size(); ++level) {
    const int stride = settings_.strides[level];
    const size_t columns = (settings_.width + stride - 1) / stride;
    const size_t cells = columns * ((settings_.height + stride - 1) / stride);
    const Output& scores = outputs[level];
    const Output& sides = outputs[level + settings_.strides.size()];
    const size_t bins = sides.shape().size() == 3 ? sides.shape()[2] / 4 : 0;
    network_.expect(bins > 0 && scores.shape().size() == 3 &&
                        std::cmp_equal(scores.shape()[1], cells) &&
                        std::cmp_equal(scores.shape()[2], labels) &&
                        scores.floats().size() >= (image + 1) * cells * labels &&
                        sides.floats().size() >= (image + 1) * cells * 4 * bins,
                    "give the grids that its fpn_stride and label_list call for");
    for (size_t cell = 0; cell < cells; ++cell) {
      const size_t at = image * cells + cell;
      const auto reach = [&](size_t side) {
        return expected_strides(sides.floats().subspan((4 * at + side) * bins, bins));
      };
      const size_t row = cell / columns;
      const float x = cell % columns + 0.5F;
      const float y = row + 0.5F;
      for (size_t label = 0; label < labels; ++label) {
        const float score = scores.floats()[at * labels + label];
        if (!(score > settings_.threshold)) continue;
        found.push_back(
            {static_cast<int>(label), score,
             Box{(x - reach(0)) * stride * x_scale, (y - reach(1)) * stride * y_scale,
                 (x + reach(2)) * stride * x_scale, (y + reach(3)) * stride * y_scale}});
      }
    }
  }
  return found;
}

std::vector<std::vector<Detection>> RegionDetector::detect(std::span<const PageImage* const> images,
                                                           const std::stop_token& stop) const {
  std::vector<std::vector<Detection>> found;
  while (!images.empty()) {
    // Two shapes only, since an accelerator takes seconds to plan for each.
    const auto batch = images.first(images.size() >= batch_pages() ? batch_pages() : 1);
    images = images.subspan(batch.size());
    const TraceSpan span{"vision.regions", std::ssize(batch)};
    const std::vector<Output> outputs = run(batch, stop);
    for (size_t index = 0; index < batch.size(); ++index) {
      const Raster& size = batch[index]->channels[0];
      found.push_back(tidy(
          leaves_boxes_undecoded() ? read_grids(outputs, index, size) : read_rows(outputs, index),
          size, settings_.max_overlap));
    }
  }
  return found;
}

std::vector<Region> RegionDetector::regions_of(std::span<const Detection> detections,
                                               const parsing::View& view) const {
  std::vector<Region> regions;
  for (const Detection& found : detections) {
    const auto kind = meanings().find(settings_.labels[found.label]);
    if (kind == meanings().end()) continue;
    regions.push_back({view.to_page(found.box), kind->second, found.score});
  }
  return regions;
}

}  // namespace octavo::vision
