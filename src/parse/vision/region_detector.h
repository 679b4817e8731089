// Finds the regions of pages in their images, with a model of the PP-DocLayout family.
#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "parse/labels.h"
#include "parse/vision/configuration.h"
#include "parse/vision/network.h"

namespace octavo::vision {

struct Detection {
  int label = 0;
  float score = 0;
  Box box;  // In the image's pixels.
  // Its place in reading order, and what breaks a tie, from the models that tell them.
  float order = -1;
  float precedence = 0;
};

class RegionDetector {
 public:
  RegionDetector(std::string name, const std::filesystem::path& file, RegionSettings settings,
                 VisionDevice device);

  // How many pages are worth giving it at once.
  size_t batch_pages() const;

  // For each image, in reading order if the model tells it, and else from the surest.
  std::vector<std::vector<Detection>> detect(std::span<const parsing::PageImage* const> images,
                                             const std::stop_token& stop) const;

  // On the page, and of the kinds that layout knows.
  std::vector<parsing::Region> regions_of(std::span<const Detection> detections,
                                          const parsing::View& view) const;

 private:
  bool leaves_boxes_undecoded() const;
  std::vector<Output> run(std::span<const parsing::PageImage* const> images,
                          const std::stop_token& stop) const;
  std::vector<Detection> read_rows(std::span<const Output> outputs, size_t image) const;
  std::vector<Detection> read_grids(std::span<const Output> outputs, size_t image,
                                    const Raster& size) const;

  RegionSettings settings_;
  Network network_;
  size_t fixed_batch_ = 0;  // 0: the model takes any number of images.
};

}  // namespace octavo::vision
