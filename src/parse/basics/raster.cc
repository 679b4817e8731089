#include "parse/basics/raster.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "parse/basics/geometry.h"

namespace octavo::parsing {
namespace {

constexpr float degree = std::numbers::pi_v<float> / 180;
constexpr float max_stroke_points = 8;
constexpr float min_line_points = 30;
constexpr float max_line_thickness_points = 3;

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

// Pixels below this are ink: well under the commonest shade, which is the paper.
int ink_threshold(const Raster& raster) {
  std::array<size_t, 32> counts{};
  for (size_t i = 0; i < raster.pixels.size(); i += 7) ++counts[raster.pixels[i] / 8];
  const auto paper = std::max_element(counts.begin() + 8, counts.end()) - counts.begin();
  return static_cast<int>(paper * 8 + 7) * 3 / 5;
}

// Calls take(row, begin, end) for each run of ink, row by row; or column by column if `upright`.
template <class Take>
void for_each_run(const Raster& raster, bool upright, Take take) {
  const int threshold = ink_threshold(raster);
  const int rows = upright ? raster.width : raster.height;
  const int length = upright ? raster.height : raster.width;
  for (int row = 0; row < rows; ++row) {
    for (int i = 0, begin = 0; i <= length; ++i) {
      if (i < length && (upright ? raster.at(row, i) : raster.at(i, row)) < threshold) continue;
      if (i > begin) take(row, begin, i);
      begin = i + 1;
    }
  }
}

// High when the dots fall into bands at this angle, as the strokes of lines of text do.
float banding(const std::vector<Point>& dots, float angle, int reach) {
  std::vector<float> counts(2 * static_cast<size_t>(reach) + 2);
  const float sine = std::sin(angle);
  const float cosine = std::cos(angle);
  for (const Point& dot : dots) {
    // Shared between two bands, or the pixel grid itself would make level angles win.
    const float across = dot.y * cosine - dot.x * sine + static_cast<float>(reach);
    const auto band = static_cast<size_t>(across);
    counts[band] += 1 - (across - static_cast<float>(band));
    counts[band + 1] += across - static_cast<float>(band);
  }
  float sum = 0;
  for (size_t i = 3; i < counts.size(); ++i) {
    const float step = counts[i] + counts[i - 1] - counts[i - 2] - counts[i - 3];
    sum += step * step;
  }
  return sum;
}

struct Slope {
  float angle = 0;
  float banding = 0;
};

Slope best_slope(const Raster& raster, bool upright) {
  constexpr int max_stroke_pixels = 6;
  std::vector<Point> dots;
  for_each_run(raster, upright, [&](int row, int begin, int end) {
    if (end - begin > max_stroke_pixels) return;  // Rules and pictures do not vote.
    dots.push_back({static_cast<float>(begin), static_cast<float>(row)});
  });
  const int reach = raster.width + raster.height;
  Slope best{0, banding(dots, 0, reach)};
  const float level = best.banding;
  for (const auto& [step, steps] : {std::pair{0.5F * degree, 24}, {0.1F * degree, 4}}) {
    const float middle = best.angle;
    for (int i = -steps; i <= steps; ++i) {
      const float angle = middle + static_cast<float>(i) * step;
      if (const float score = banding(dots, angle, reach); score > best.banding)
        best = {angle, score};
    }
  }
  return best.banding > 1.1F * level ? best : Slope{0, level};
}

// As x along the line and y across it.
std::vector<Box> join_runs(const Raster& raster, bool upright, float scale) {
  std::vector<Box> lines;
  size_t first_open = 0;
  for_each_run(raster, upright, [&](int row, int begin, int end) {
    const Box run{static_cast<float>(begin), static_cast<float>(row), static_cast<float>(end),
                  static_cast<float>(row + 1)};
    if (width(run) < min_line_points * scale) return;
    while (first_open < lines.size() && lines[first_open].y1 < run.y0) ++first_open;
    const auto touching = std::find_if(
        lines.begin() + static_cast<std::ptrdiff_t>(first_open), lines.end(),
        [&](const Box& line) { return line.y1 >= run.y0 && overlap_x(line, run) > 0; });
    if (touching == lines.end()) {
      lines.push_back(run);
    } else {
      *touching = unite(*touching, run);
    }
  });
  // A line that still slopes a little covers more rows than it is thick.
  std::erase_if(lines, [&](const Box& line) {
    return height(line) > max_line_thickness_points * scale + width(line) / 200;
  });
  return lines;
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

Ink measure_ink(const Raster& raster, float scale) {
  Ink ink;
  float all = 0;
  float in_strokes = 0;
  for_each_run(raster, false, [&](int, int begin, int end) {
    const auto length = static_cast<float>(end - begin);
    all += length;
    if (length > max_stroke_points * scale) return;
    in_strokes += length;
    ++ink.strokes;
  });
  ink.stroke_share = all > 0 ? in_strokes / all : 0;
  ink.page_share = all / static_cast<float>(raster.pixels.size());
  return ink;
}

Lie find_lie(const Raster& raster) {
  const Slope level = best_slope(raster, false);
  const Slope upright = best_slope(raster, true);
  if (upright.banding > 1.5F * level.banding) return {1, -upright.angle};
  return {0, level.angle};
}

std::vector<Box> find_lines(const Raster& raster, float scale) {
  std::vector<Box> lines = join_runs(raster, false, scale);
  for (const Box& line : join_runs(raster, true, scale)) {
    lines.push_back(transposed(line));
  }
  return lines;
}

}  // namespace octavo::parsing
