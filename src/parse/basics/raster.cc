#include "parse/basics/raster.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "parse/basics/geometry.h"

namespace octavo::parsing {
namespace {

struct Area {
  int x0, y0, x1, y1;
};

Area within_raster(const Box& box, const Raster& raster) {
  const auto limit = [](float value, int size) {
    return static_cast<int>(std::clamp<float>(value, 0, static_cast<float>(size)));
  };
  return {limit(box.x0, raster.width), limit(box.y0, raster.height),
          limit(box.x1 + 1, raster.width), limit(box.y1 + 1, raster.height)};
}

}  // namespace

float View::width() const {
  return std::max(1.0F, std::ceil(scale * (turns % 2 ? box.y1 - box.y0 : box.x1 - box.x0)));
}

float View::height() const {
  return std::max(1.0F, std::ceil(scale * (turns % 2 ? box.x1 - box.x0 : box.y1 - box.y0)));
}

std::array<float, 6> View::matrix() const {
  // Quarter turns are exact, so that PDFium need not resample a scan twice.
  float cosine = scale * std::cos(skew);
  float sine = scale * std::sin(skew);
  for (int i = 0; i < turns; ++i) sine = std::exchange(cosine, -sine);
  const float x = middle_x(box);
  const float y = middle_y(box);
  return {cosine,
          -sine,
          sine,
          cosine,
          width() / 2 - x * cosine - y * sine,
          height() / 2 + x * sine - y * cosine};
}

Box View::to_pixels(const Box& on_page) const {
  const auto [a, b, c, d, e, f] = matrix();
  Box pixels = no_box;
  for (const float x : {on_page.x0, on_page.x1}) {
    for (const float y : {on_page.y0, on_page.y1}) {
      pixels = extended(pixels, {x * a + y * c + e, x * b + y * d + f});
    }
  }
  return pixels;
}

Box View::to_page(const Box& in_pixels) const {
  Box turned{in_pixels.x0 - width() / 2, in_pixels.y0 - height() / 2, in_pixels.x1 - width() / 2,
             in_pixels.y1 - height() / 2};
  for (int i = 0; i < turns; ++i) turned = {-turned.y1, turned.x0, -turned.y0, turned.x1};
  return {middle_x(box) + turned.x0 / scale, middle_y(box) + turned.y0 / scale,
          middle_x(box) + turned.x1 / scale, middle_y(box) + turned.y1 / scale};
}

bool Raster::is_solid(const Box& box) const {
  const Area area = within_raster(grow(box, -(box.x1 - box.x0) / 4), *this);
  for (int y = area.y0; y < area.y1; ++y) {
    for (int x = area.x0; x < area.x1; ++x) {
      if (at(x, y) > 128) return false;
    }
  }
  return true;
}

void Raster::erase(const Box& box) {
  const Area area = within_raster(box, *this);
  if (area.x0 >= area.x1 || area.y0 >= area.y1) return;
  std::array corners{at(area.x0, area.y0), at(area.x1 - 1, area.y0), at(area.x0, area.y1 - 1),
                     at(area.x1 - 1, area.y1 - 1)};
  std::ranges::sort(corners);
  for (int y = area.y0; y < area.y1; ++y) {
    std::fill_n(&pixels[static_cast<size_t>(y) * width + area.x0], area.x1 - area.x0, corners[2]);
  }
}

void Raster::keep_only(const std::vector<Box>& boxes) {
  std::vector<uint8_t> kept(pixels.size(), 255);
  for (const Box& box : boxes) {
    const Area area = within_raster(box, *this);
    for (int y = area.y0; y < area.y1 && area.x0 < area.x1; ++y) {
      const size_t offset = static_cast<size_t>(y) * width + area.x0;
      std::copy_n(&pixels[offset], area.x1 - area.x0, &kept[offset]);
    }
  }
  pixels = std::move(kept);
}

}  // namespace octavo::parsing
