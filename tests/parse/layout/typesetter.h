// Draws pages for layout's tests, in a type whose every letter is half an em wide.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "parse/basics/characters.h"
#include "parse/layout/layout.h"

namespace octavo::parsing {

enum class Face : uint16_t { regular, bold, italic, monospace, math };

struct Type {
  float size = 10;
  Face face = Face::regular;
  int32_t tag = -1;
};

constexpr Type bold{10, Face::bold};

class Typesetter {
 public:
  explicit Typesetter(int page = 1) {
    content.page = {page, 600, 800};
    content.fonts = {{"Serif"},
                     {"Serif-Bold", true},
                     {"Serif-Italic", false, true},
                     {"Mono", false, false, true},
                     {"CMMI10", false, true}};
  }

  // Sets `text` with its first baseline at `y`. A line feed starts a line, 1.2 em lower.
  Typesetter& at(float x, float y, std::string_view text, Type type = {}) {
    left_ = x_ = x;
    y_ = y;
    spaced_ = true;
    return then(text, type);
  }

  // Goes on where the last text ended.
  Typesetter& then(std::string_view text, Type type = {}) {
    while (!text.empty()) {
      const char32_t code = take_first(text);
      const float advance = type.size * (is_unspaced(code) ? 1 : 0.5F);
      if (code != ' ' && code != '\n') {
        content.glyphs.push_back(
            {.code = code,
             .box = {x_, y_ - 0.8F * type.size, x_ + advance, y_ + 0.2F * type.size},
             .baseline = y_,
             .size = type.size,
             .tag = type.tag,
             .font = static_cast<uint16_t>(type.face),
             .space_before = spaced_});
      }
      spaced_ = code == ' ' || code == '\n';
      x_ = code == '\n' ? left_ : x_ + advance;
      if (code == '\n') y_ += 1.2F * type.size;
    }
    return *this;
  }

  // Turns the glyphs a quarter turn clockwise, with their page.
  Typesetter& turn() {
    const float height = content.page.height;
    for (Glyph& glyph : content.glyphs) {
      const Box box = glyph.box;
      glyph.box = {height - box.y1, box.x0, height - box.y0, box.x1};
      const auto turns = static_cast<int>(glyph.flow);
      if (turns % 2 == 0) glyph.baseline = height - glyph.baseline;
      glyph.flow = static_cast<Flow>((turns + 1) % 4);
    }
    std::swap(content.page.width, content.page.height);
    return *this;
  }

  PageContent content;

 private:
  float left_ = 0;
  float x_ = 0;
  float y_ = 0;
  bool spaced_ = false;
};

inline std::vector<Block> lay_out(const std::vector<Typesetter>& pages,
                                  const std::vector<OutlineEntry>& outline = {},
                                  bool merge_tables = false, const Judges& judges = {}) {
  std::vector<PageLayout> layouts;
  layouts.reserve(pages.size());
  for (const Typesetter& page : pages) layouts.push_back(analyse_page(page.content, judges));
  return assemble(std::move(layouts), outline, {.merge_tables = merge_tables});
}

}  // namespace octavo::parsing
