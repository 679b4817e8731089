#include "parse/ocr/ink.h"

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
