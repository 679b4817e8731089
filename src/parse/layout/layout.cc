#include "parse/layout/layout.h"

#include <unicode/utf8.h>

#include <algorithm>
#include <cmath>

namespace octavo::parsing {

PageLayout analyse_page(const PageContent& content) {
  PageLayout layout{.page = content.page};
  const Glyph* previous = nullptr;
  for (const Glyph& glyph : content.glyphs) {
    const float drop = previous ? std::abs(glyph.baseline - previous->baseline) : 0;
    if (!previous || drop > 1.6F * glyph.size) {
      layout.blocks.push_back({.places = {{content.page.number, glyph.box}}});
    } else if (glyph.space_before || drop > 0.5F * glyph.size) {
      layout.blocks.back().text += ' ';
    }
    Block& block = layout.blocks.back();
    char bytes[U8_MAX_LENGTH];
    int length = 0;
    U8_APPEND_UNSAFE(bytes, length, glyph.code);
    block.text.append(bytes, length);
    Box& box = block.places[0].box;
    box = {std::min(box.x0, glyph.box.x0), std::min(box.y0, glyph.box.y0),
           std::max(box.x1, glyph.box.x1), std::max(box.y1, glyph.box.y1)};
    previous = &glyph;
  }
  return layout;
}

std::vector<Block> assemble(std::vector<PageLayout> pages, std::span<const OutlineEntry>,
                            const LayoutOptions&) {
  std::vector<Block> blocks;
  for (PageLayout& page : pages) std::ranges::move(page.blocks, std::back_inserter(blocks));
  return blocks;
}

}  // namespace octavo::parsing
