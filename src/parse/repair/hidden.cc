#include <utility>

#include "parse/basics/coverage.h"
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
  // By whole words, since an OCR program's letters lie only roughly over the visible ones.
  const std::vector<Glyph> all = std::exchange(layer.glyphs, {});
  for (auto begin = all.begin(), end = begin; begin != all.end(); begin = end) {
    end = std::find_if(begin + 1, all.end(), [&](const Glyph& glyph) {
      return glyph.space_before || glyph.font != begin->font;
    });
    const auto needless = std::count_if(begin, end, [&](const Glyph& glyph) {
      return invisible(glyph) &&
             (written.holds_middle_of(glyph.box) || !pictured.holds_middle_of(glyph.box));
    });
    if (needless * 2 < end - begin) layer.glyphs.insert(layer.glyphs.end(), begin, end);
  }
}

}  // namespace octavo::parsing
