// The vision models' raw results, which tests hold against the publisher's arithmetic.
#pragma once

#include <array>

#include "common.h"
#include "parse/vision/models.h"
#include "parse/vision/region_detector.h"
#include "parse/vision/text_reader.h"

namespace octavo::bindings {

inline parsing::Raster raster_of(const nb::bytes& levels, int width) {
  const auto* const first = static_cast<const uint8_t*>(levels.data());
  return {width, static_cast<int>(levels.size() / width), {first, first + levels.size()}};
}

inline nb::list detect_regions(const nb::list& channels, int width, const ParseOptions& options) {
  parsing::PageImage image;
  for (const nb::handle channel : channels) {
    image.channels.push_back(raster_of(nb::cast<nb::bytes>(channel), width));
  }
  const std::array<const parsing::PageImage*, 1> batch{&image};
  const auto found = vision::load_models(options, {}).regions->detect(batch, {});
  nb::list rows;
  for (const auto& [label, score, box, order, precedence] : found[0]) {
    rows.append(nb::make_tuple(label, score, box.x0, box.y0, box.x1, box.y1));
  }
  return rows;
}

inline nb::list read_lines(const nb::bytes& levels, int width, const ParseOptions& options) {
  const vision::Models models = vision::load_models(options, {});
  const parsing::Raster image = raster_of(levels, width);
  const std::vector<vision::Patch> patches = models.line_finder->find(image, 1, {});
  const auto letters = models.line_reader->read(image, patches, {});
  nb::list lines;
  for (size_t index = 0; index < patches.size(); ++index) {
    const auto& [origin, across, down] = patches[index];
    nb::list read;
    for (const vision::Letter& letter : letters[index]) {
      read.append(nb::make_tuple(uint32_t{letter.code}, letter.probability));
    }
    lines.append(nb::make_tuple(origin.x, origin.y, across.x, across.y, down.x, down.y, read));
  }
  return lines;
}

}  // namespace octavo::bindings
