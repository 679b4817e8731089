#include "parse/repair/coverage.h"
#include "parse/repair/text_layer.h"

namespace octavo::parsing {

void drop_hidden_text(TextLayer& layer, const Page& page, const std::vector<Shape>& shapes) {
  if (std::ranges::none_of(layer.traits, &FontTraits::invisible)) return;
  const auto invisible = [&](const Glyph& glyph) { return layer.traits[glyph.font].invisible; };
  if (std::ranges::all_of(layer.glyphs, invisible)) return;
  Coverage written{page};
  for (const Glyph& glyph : layer.glyphs) {
    if (!invisible(glyph)) written.add(glyph.box);
  }
  Coverage pictured{page};
  for (const Shape& shape : shapes) {
    if (shape.kind != Shape::Kind::rectangle) pictured.add(grow(shape.box, 3));
  }
  std::erase_if(layer.glyphs, [&](const Glyph& glyph) {
    return invisible(glyph) &&
           (written.holds_middle_of(glyph.box) || !pictured.holds_middle_of(glyph.box));
  });
}

}  // namespace octavo::parsing
