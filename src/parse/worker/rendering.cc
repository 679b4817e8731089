#include "parse/worker/rendering.h"

#include <png.h>

#include "base/error.h"

namespace octavo::parsing {
namespace {

using namespace pdfium;

constexpr float figure_pixels_per_point = 2;

std::vector<uint8_t> render(pdfium::Page* page, const View& view, int channels,
                            const ParseLimits& limits) {
  if (view.width() * view.height() > 1e6F * static_cast<float>(limits.max_megapixels)) {
    throw Error{Code::limit_exceeded,
                concat("its image would be over ", limits.max_megapixels, " megapixels"),
                "raise --max-megapixels"};
  }
  const auto width = static_cast<int>(view.width());
  const auto height = static_cast<int>(view.height());
  std::vector<uint8_t> pixels(static_cast<size_t>(width) * height * channels, 255);
  const Owned<Bitmap> bitmap{FPDFBitmap_CreateEx(width, height,
                                                 channels == 1 ? FPDFBitmap_Gray : FPDFBitmap_BGR,
                                                 pixels.data(), width * channels)};
  if (!bitmap) throw Error{Code::limit_exceeded, "its image would be too large for PDFium"};
  const auto [a, b, c, d, e, f] = view.matrix();
  const Matrix matrix{a, b, c, d, e, f};
  const Rect all{0, 0, view.width(), view.height()};
  FPDF_RenderPageBitmapWithMatrix(bitmap.get(), page, &matrix, &all, 0);
  return pixels;
}

}  // namespace

Raster render_grey(pdfium::Page* page, const View& view, const ParseLimits& limits) {
  std::vector<uint8_t> pixels = render(page, view, 1, limits);
  return {static_cast<int>(view.width()), static_cast<int>(view.height()), std::move(pixels)};
}

std::string render_png(pdfium::Page* page, const Box& box, const ParseLimits& limits) {
  const View view{box, figure_pixels_per_point};
  const std::vector<uint8_t> pixels = render(page, view, 3, limits);
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(view.width()),
                  .height = static_cast<png_uint_32>(view.height()),
                  .format = PNG_FORMAT_BGR};
  png_alloc_size_t size_bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string png(size_bytes, '\0');
  if (!png_image_write_to_memory(&image, png.data(), &size_bytes, 0, pixels.data(), 0, nullptr)) {
    throw Error{Code::limit_exceeded, concat("its image cannot be made a PNG: ", image.message)};
  }
  png.resize(size_bytes);
  return png;
}

}  // namespace octavo::parsing
