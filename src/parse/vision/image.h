// Pixels on their way into a model. The arithmetic is OpenCV's, with which the models' publisher
// prepares them, to within one level of 255.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "parse/basics/geometry.h"
#include "parse/basics/raster.h"

namespace octavo::vision {

using parsing::Point;
using parsing::Raster;

enum class Interpolation : uint8_t { linear, cubic };

// Pixels' middles are aligned, and nothing is smoothed beforehand.
Raster resize(const Raster& image, int width, int height, Interpolation interpolation);

// A rectangle at any angle, by its top left corner and the two sides that leave it.
struct Patch {
  Point origin;
  Point across;
  Point down;

  // In whole pixels, and at least one.
  int width() const;
  int height() const;

  // Where a pixel of its cut-out lies.
  Point at(float x, float y) const;

  // The same rectangle, whose cut-out is turned a quarter anticlockwise.
  Patch turned() const { return {origin + across, down, across * -1}; }
};

// Straightened, by cubic interpolation. Beyond the image, its edge is repeated.
Raster cut_out(const Raster& image, const Patch& patch);

// A channel's value is (level * scale - mean) / deviation.
struct Normalisation {
  float scale = 1.0F / 255;
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> deviation{1, 1, 1};
};

// Writes `image` as one channel into a plane whose rows are `stride` apart.
void normalise(const Raster& image, const Normalisation& normalisation, int channel, float* plane,
               size_t stride);

}  // namespace octavo::vision
