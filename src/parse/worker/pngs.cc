#include "parse/worker/pngs.h"

#include <png.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "parse/worker/rendering.h"

namespace octavo::parsing {
namespace {

using namespace pdfium;

constexpr float figure_pixels_per_point = 2;

std::string encode_png(const View& view, png_image image, const std::vector<uint8_t>& pixels,
                       const uint8_t* palette = nullptr) {
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(view.width());
  image.height = static_cast<png_uint_32>(view.height());
  png_alloc_size_t size_bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string png(size_bytes, '\0');
  if (!png_image_write_to_memory(&image, png.data(), &size_bytes, 0, pixels.data(), 0, palette)) {
    throw Error{Code::limit_exceeded, concat("its image cannot be made a PNG: ", image.message)};
  }
  png.resize(size_bytes);
  return png;
}

// The palette has 16 greys, and then six steps of red by six of green by six of blue.
constexpr int palette_greys = 16;
constexpr int palette_size = palette_greys + 6 * 6 * 6;
constexpr int grey_step = 17;
constexpr int color_step = 51;

uint8_t palette_index(int red, int green, int blue) {
  const auto steps = [](int value, int step) { return (value + step / 2) / step; };
  if (std::max({red, green, blue}) - std::min({red, green, blue}) < color_step / 2) {
    return steps(green, grey_step);
  }
  return palette_greys + 36 * steps(red, color_step) + 6 * steps(green, color_step) +
         steps(blue, color_step);
}

std::string encode_with_palette(const View& view, const std::vector<uint8_t>& pixels) {
  std::vector<uint8_t> palette;
  for (int grey = 0; grey < palette_greys; ++grey)
    palette.insert(palette.end(), 3, grey * grey_step);
  for (int color = 0; color < palette_size - palette_greys; ++color) {
    for (const int weight : {36, 6, 1}) palette.push_back(color / weight % 6 * color_step);
  }
  // A page of greys alone takes four bits a pixel.
  const bool is_grey = std::ranges::all_of(pixels, [](int index) { return index < palette_greys; });
  const png_uint_32 entries = is_grey ? palette_greys : palette_size;
  return encode_png(view, {.format = PNG_FORMAT_RGB_COLORMAP, .colormap_entries = entries}, pixels,
                    palette.data());
}

// Around its box, so that it hides none of the text.
void draw_frame(const View& view, const Frame& frame, std::vector<uint8_t>& pixels) {
  const uint8_t color = palette_index(frame.color >> 16, frame.color >> 8 & 255, frame.color & 255);
  const auto cut = [](float at, float end) {
    return static_cast<size_t>(std::fmin(std::fmax(std::round(at), 0.0F), end));
  };
  const auto fill = [&](float x0, float y0, float x1, float y1) {
    const auto stride = static_cast<size_t>(view.width());
    for (size_t y = cut(y0, view.height()); y < cut(y1, view.height()); ++y) {
      for (size_t x = cut(x0, view.width()); x < cut(x1, view.width()); ++x) {
        pixels[y * stride + x] = color;
      }
    }
  };
  const auto [x0, y0, x1, y1] = view.to_pixels(frame.box);
  const auto thickness = static_cast<float>(frame.thickness_pixels);
  fill(x0 - thickness, y0 - thickness, x1 + thickness, y0);
  fill(x0 - thickness, y1, x1 + thickness, y1 + thickness);
  fill(x0 - thickness, y0, x0, y1);
  fill(x1, y0, x1 + thickness, y1);
}

}  // namespace

std::string render_png(pdfium::Page* page, const Box& box, const ParseLimits& limits) {
  const View view{box, figure_pixels_per_point};
  const std::vector<uint8_t> pixels = render_pixels(page, view, 3, limits);
  return encode_png(view, {.format = PNG_FORMAT_BGR}, pixels);
}

std::vector<std::string> render_page_pngs(pdfium::Page* page, const octavo::Page& shown,
                                          const PageJob& job, const ParseLimits& limits) {
  const View view{box_of(shown),
                  static_cast<float>(job.image_side_pixels) / std::max(shown.width, shown.height)};
  const std::vector<uint8_t> colors = render_pixels(page, view, 3, limits, FPDF_ANNOT);
  std::vector<uint8_t> pixels(colors.size() / 3);
  for (size_t i = 0; i < pixels.size(); ++i) {
    pixels[i] = palette_index(colors[3 * i + 2], colors[3 * i + 1], colors[3 * i]);
  }
  std::vector<std::string> pngs{encode_with_palette(view, pixels)};
  if (job.frames.empty()) return pngs;
  for (const Frame& frame : job.frames) draw_frame(view, frame, pixels);
  pngs.push_back(encode_with_palette(view, pixels));
  return pngs;
}

}  // namespace octavo::parsing
