#include "parse/ocr/plan.h"

#include <algorithm>

#include "parse/basics/characters.h"
#include "parse/basics/geometry.h"
#include "parse/basics/unicode.h"

namespace octavo::parsing {
namespace {

using Need = OcrPlan::Need;

constexpr int min_outlines = 40;
constexpr float min_image_share = 0.1F;  // Of the page.

bool is_private_use(char32_t code) { return (code >= 0xE000 && code <= 0xF8FF) || code >= 0xF0000; }

// Marks the words that have unreadable glyphs, but for lone signs and formulas, which OCR would
// only make worse. Returns how many glyphs those words have that are unreadable.
size_t find_doubtful_words(const PageContent& content, const std::vector<FontTraits>& traits,
                           OcrPlan& plan) {
  const std::vector<Glyph>& glyphs = content.glyphs;
  size_t in_words = 0;
  for (size_t begin = 0, end = 0; begin < glyphs.size(); begin = end) {
    size_t unreadable = 0;
    size_t letters = 0;
    size_t garbled = 0;
    for (end = begin; end < glyphs.size() && (end == begin || !glyphs[end].space_before); ++end) {
      const char32_t code = glyphs[end].code;
      const bool unknown = code == replacement_character || traits[glyphs[end].font].garbled;
      plan.unreadable += unknown;
      garbled += traits[glyphs[end].font].garbled && code != replacement_character;
      unreadable += unknown || is_private_use(code);
      letters += !unknown && is_letter(code);
    }
    // Among sound letters, a font that seems garbled is one of superscripts or mathematics.
    if (letters > 0) unreadable -= garbled;
    if (unreadable == 0 || (unreadable < 3 && letters < 4)) continue;
    Box box = no_box;
    for (size_t i = begin; i < end; ++i) {
      plan.doubtful[i] = true;
      box = unite(box, glyphs[i].box);
    }
    plan.regions.push_back(grow(box, 0.1F * glyphs[begin].size));
    in_words += unreadable;
  }
  return in_words;
}

// The images that have hardly any text on them. A scan may come in strips or tiles.
std::vector<Box> bare_images(const PageContent& content) {
  std::vector<Box> images;
  for (const Shape& shape : content.shapes) {
    if (shape.kind != Shape::Kind::image) continue;
    const bool adjoins = !images.empty() && overlap_x(grow(images.back(), 1), shape.box) > 0 &&
                         overlap_y(grow(images.back(), 1), shape.box) > 0;
    if (adjoins) {
      images.back() = unite(images.back(), shape.box);
    } else {
      images.push_back(shape.box);
    }
  }
  std::erase_if(images, [&](const Box& image) {
    const auto on_image = [&](const Glyph& glyph) { return holds_middle(image, glyph.box); };
    return area(image) < min_image_share * content.page.width * content.page.height ||
           std::ranges::count_if(content.glyphs, on_image) > static_cast<ptrdiff_t>(few_glyphs);
  });
  return images;
}

// Of a page with no glyphs. Many writers give a blank page a background or a frame.
bool draws_nothing(const PageContent& content) {
  constexpr size_t max_marks = 12;
  const auto is_rectangle = [](const Shape& shape) { return shape.kind == Shape::Kind::rectangle; };
  return content.shapes.size() + content.rules.size() <= max_marks &&
         std::ranges::all_of(content.shapes, is_rectangle);
}

}  // namespace

OcrPlan plan_ocr(const PageContent& content, const std::vector<FontTraits>& traits, int outlines) {
  OcrPlan plan{.doubtful = std::vector<bool>(content.glyphs.size())};
  const size_t glyphs = content.glyphs.size();
  if (glyphs == 0) {
    if (!draws_nothing(content)) plan.need = Need::page;
    return plan;
  }
  const size_t in_words = find_doubtful_words(content, traits, plan);
  const bool drawn = outlines >= min_outlines && static_cast<size_t>(outlines) * 4 >= glyphs;
  if (in_words * 5 >= glyphs || drawn) {
    plan.need = Need::page;
    for (size_t i = 0; i < glyphs; ++i) {
      const Glyph& glyph = content.glyphs[i];
      if (glyph.code == replacement_character || traits[glyph.font].garbled)
        plan.doubtful[i] = true;
    }
  } else if (in_words > 0) {
    plan.need = Need::words;
  } else if (std::ranges::none_of(traits, &FontTraits::invisible)) {
    plan.regions = bare_images(content);
    if (!plan.regions.empty()) plan.need = Need::images;
  }
  return plan;
}

}  // namespace octavo::parsing
