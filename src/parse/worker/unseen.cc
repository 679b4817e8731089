// PDFium tells neither which layers are on nor a gradient from white paint. So the text in doubt is
// rendered with and without, and is unseen if no pixel changes.
#include "parse/worker/unseen.h"

#include <map>

#include "parse/basics/coverage.h"
#include "parse/worker/rendering.h"

namespace octavo::parsing {
namespace {

using namespace pdfium;
using Doubtful = std::vector<PlacedObject*>;

constexpr size_t max_layers = 16;
constexpr float max_side_pixels = 990;  // Within the least limit, of one megapixel.

Box shown_bounds(const PlacedObject& placed) {
  return clipped(placed.unclipped_bounds(), placed.setting.clip);
}

bool differ_in(const Raster& a, const Raster& b, const Box& pixels) {
  const int right = std::min(a.width, static_cast<int>(pixels.x1) + 1);
  const int bottom = std::min(a.height, static_cast<int>(pixels.y1) + 1);
  for (int y = std::max(0, static_cast<int>(pixels.y0)); y < bottom; ++y) {
    for (int x = std::max(0, static_cast<int>(pixels.x0)); x < right; ++x) {
      if (a.at(x, y) != b.at(x, y)) return true;
    }
  }
  return false;
}

Doubtful find_unseen(pdfium::Page* page, Doubtful texts, const ParseLimits& limits) {
  Box box = no_box;
  for (const PlacedObject* text : texts) box = unite(box, shown_bounds(*text));
  box = grow(box, 2);
  const View view{box, std::min(1.0F, max_side_pixels / longer_side(box))};
  const Raster with = render_grey(page, view, limits);
  for (const PlacedObject* text : texts) FPDFPageObj_SetIsActive(text->object, 0);
  const Raster without = render_grey(page, view, limits);
  for (const PlacedObject* text : texts) FPDFPageObj_SetIsActive(text->object, 1);
  std::erase_if(texts, [&](const PlacedObject* text) {
    return differ_in(with, without, view.to_pixels(shown_bounds(*text)));
  });
  return texts;
}

void keep_those_on_bare_paper(Doubtful& texts, const PageContent& drawn) {
  if (texts.empty()) return;
  Coverage painted{drawn.page};
  for (const Shape& shape : drawn.shapes) {
    if (shape.kind == Shape::Kind::image || shape.color != white_paint) painted.add(shape.box);
  }
  std::erase_if(texts, [&](const PlacedObject* text) {
    return painted.holds_middle_of(shown_bounds(*text));
  });
}

std::u16string name_of_layer(Mark* layer) {
  char16_t name[64] = {};
  unsigned long size_bytes = 0;
  FPDFPageObjMark_GetParamStringValue(layer, "Name", name, sizeof name, &size_bytes);
  return name;
}

}  // namespace

void clip_unseen_text(pdfium::Page* page, std::span<PlacedObject> objects, const PageContent& drawn,
                      const ParseLimits& limits) {
  Doubtful whites;
  std::map<std::u16string, Doubtful> layers;
  size_t texts = 0;
  for (PlacedObject& placed : objects) {
    if (placed.type != FPDF_PAGEOBJ_TEXT) continue;
    ++texts;
    const Paint fill = fill_of(placed.object);
    if (fill.color != white_paint && !placed.setting.layer) continue;
    // Invisible text has rules of its own, and a space shows nothing in any colour.
    const Box box = shown_bounds(placed);
    if (FPDFTextObj_GetTextRenderMode(placed.object) == FPDF_TEXTRENDERMODE_INVISIBLE ||
        fill.alpha == 0 || !(shorter_side(box) > 0)) {
      continue;
    }
    if (fill.color == white_paint) whites.push_back(&placed);
    if (placed.setting.layer) layers[name_of_layer(placed.setting.layer)].push_back(&placed);
  }
  keep_those_on_bare_paper(whites, drawn);
  Doubtful unseen = whites.empty() ? whites : find_unseen(page, whites, limits);
  if (layers.size() > max_layers) layers.clear();
  for (const auto& [name, members] : layers) {
    // One small image shows most layers to be on.
    if (find_unseen(page, {members.front()}, limits).empty()) continue;
    if (find_unseen(page, members, limits).size() < members.size()) continue;
    unseen.insert(unseen.end(), members.begin(), members.end());
  }
  if (unseen.size() >= texts) return;
  for (PlacedObject* text : unseen) text->setting.clip = no_box;
}

}  // namespace octavo::parsing
