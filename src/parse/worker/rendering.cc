#include "parse/worker/rendering.h"

#include "base/error.h"

namespace octavo::parsing {

using namespace pdfium;

std::vector<uint8_t> render_pixels(pdfium::Page* page, const View& view, int channels,
                                   const ParseLimits& limits, int flags) {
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
  FPDF_RenderPageBitmapWithMatrix(bitmap.get(), page, &matrix, &all, flags);
  return pixels;
}

Raster render_grey(pdfium::Page* page, const View& view, const ParseLimits& limits) {
  std::vector<uint8_t> pixels = render_pixels(page, view, 1, limits);
  return {static_cast<int>(view.width()), static_cast<int>(view.height()), std::move(pixels)};
}

PageImage render_colour(pdfium::Page* page, const View& view, const ParseLimits& limits) {
  const std::vector<uint8_t> pixels = render_pixels(page, view, 3, limits, FPDF_ANNOT);
  PageImage image{view};
  for (const size_t offset : {2, 1, 0}) {  // PDFium puts blue first.
    std::vector<uint8_t> channel(pixels.size() / 3);
    for (size_t i = 0; i < channel.size(); ++i) channel[i] = pixels[3 * i + offset];
    image.channels.push_back(
        {static_cast<int>(view.width()), static_cast<int>(view.height()), std::move(channel)});
  }
  return image;
}

}  // namespace octavo::parsing
