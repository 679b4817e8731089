#include "parse/layout/glyphs.h"

#include <unicode/unorm2.h>

#include <bit>

#include "parse/basics/characters.h"
#include "parse/basics/geometry.h"
#include "parse/basics/glyph_box.h"

namespace octavo::parsing {
namespace {

constexpr float max_copy_shift_em = 0.12F;
constexpr float cell_points = 16;
constexpr int max_probes = 24;  // Bounds the search in a pile of glyphs that differ.

bool is_copy(const Glyph& a, const Glyph& b) {
  if (a.code != b.code || a.flow != b.flow || !within(a.size, b.size, 0.1F)) return false;

  const float shift = max_copy_shift_em * a.size;
  return std::abs(a.box.x0 - b.box.x0) <= std::min(shift, 0.4F * width(a.box)) &&
         std::abs(a.box.y0 - b.box.y0) <= std::min(shift, 0.4F * height(a.box));
}

// Finds glyphs by their character and place. Each is filed under the cell of its corner.
class GlyphTable {
 public:
  explicit GlyphTable(const std::vector<Glyph>& glyphs)
      : glyphs_(glyphs), slots_(std::bit_ceil(glyphs.size() * 3 + 1), empty) {}

  // The index of a glyph that `glyph` repeats, or -1.
  int32_t find(const Glyph& glyph) const {
    const float reach = std::min(max_copy_shift_em * glyph.size, cell_points / 2);
    for (int x = cell(glyph.box.x0 - reach); x <= cell(glyph.box.x0 + reach); ++x) {
      for (int y = cell(glyph.box.y0 - reach); y <= cell(glyph.box.y0 + reach); ++y) {
        size_t slot = first_slot(glyph.code, x, y);
        for (int probe = 0; probe < max_probes && slots_[slot] != empty; ++probe) {
          if (is_copy(glyphs_[slots_[slot]], glyph)) return slots_[slot];
          slot = next(slot);
        }
      }
    }
    return empty;
  }

  void add(int32_t index) {
    const Glyph& glyph = glyphs_[index];
    size_t slot = first_slot(glyph.code, cell(glyph.box.x0), cell(glyph.box.y0));
    for (int probe = 1; probe < max_probes && slots_[slot] != empty; ++probe) slot = next(slot);
    slots_[slot] = index;
  }

 private:
  static constexpr int32_t empty = -1;

  static int cell(float points) { return static_cast<int>(points / cell_points); }
  size_t next(size_t slot) const { return (slot + 1) & (slots_.size() - 1); }
  size_t first_slot(char32_t code, uint32_t x, uint32_t y) const {
    const uint64_t key = (uint64_t{code} << 32) + (y << 16) + x;
    return next((key * 0x9E3779B97F4A7C15) >> 37);
  }

  const std::vector<Glyph>& glyphs_;
  std::vector<int32_t> slots_;
};

void drop_copies(std::vector<Glyph>& glyphs) {
  GlyphTable table(glyphs);
  int32_t kept = 0;
  for (const Glyph& glyph : glyphs) {
    // The two f of a ligature share its box.
    const bool ligature =
        kept > 0 && glyphs[kept - 1].box == glyph.box && is_one_of(glyph.code, U"ft");
    if (!ligature && !is_mark(glyph.code) && table.find(glyph) >= 0) continue;
    glyphs[kept] = glyph;
    table.add(kept++);
  }
  glyphs.resize(kept);
}

// The combining form of an accent, or 0.
char32_t combining_form(char32_t code) {
  static constexpr std::u32string_view spacing = U"`´ˆ˜¯˘˙¨˚˝ˇ¸˛^~";
  static constexpr std::u32string_view combining =
      U"\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030A\u030B\u030C\u0327\u0328\u0302\u0303";
  if (code >= 0x300) return code <= 0x36F ? code : 0;
  if (code < 0x80 && code != '`' && code != '^' && code != '~') return 0;
  const size_t index = spacing.find(code);
  return index == spacing.npos ? 0 : combining[index];
}

bool carries(const Glyph& letter, const Glyph& accent) {
  if (!is_letter(letter.code) || combining_form(letter.code) != 0) return false;
  if (letter.flow != accent.flow || std::abs(letter.baseline - accent.baseline) > letter.size / 2) {
    return false;
  }
  const bool sideways = is_sideways(letter.flow);
  const float middle = sideways ? middle_y(accent.box) : middle_x(accent.box);
  const float margin = advance(letter) / 10;
  return middle > (sideways ? letter.box.y0 : letter.box.x0) + margin &&
         middle < (sideways ? letter.box.y1 : letter.box.x1) - margin;
}

// The one character for `letter` with `mark`, or 0.
char32_t composed(char32_t letter, char32_t mark) {
  UErrorCode status = U_ZERO_ERROR;
  const UNormalizer2* normalizer = unorm2_getNFCInstance(&status);
  if (U_FAILURE(status)) return 0;
  return std::max(0, unorm2_composePair(normalizer, letter == U'ı' ? 'i' : letter, mark));
}

void attach_accents(std::vector<Glyph>& glyphs) {
  size_t kept = 0;
  for (size_t index = 0; index < glyphs.size(); ++index) {
    Glyph glyph = glyphs[index];
    const char32_t mark = combining_form(glyph.code);
    bool attached = false;
    if (mark != 0 && index + 1 < glyphs.size() && carries(glyphs[index + 1], glyph) &&
        (mark != glyph.code || width(glyph.box) > 0)) {
      glyphs[kept] = glyphs[++index];  // TeX draws the accent first.
      glyphs[kept++].space_before = glyph.space_before;
      attached = true;
    } else if (mark != 0 && kept > 0) {
      attached = mark == glyph.code || carries(glyphs[kept - 1], glyph);
    }
    if (attached) {
      if (const char32_t whole = composed(glyphs[kept - 1].code, mark)) {
        glyphs[kept - 1].code = whole;
        continue;
      }
      glyph.code = mark;
    }
    glyphs[kept++] = glyph;
  }
  glyphs.resize(kept);
}

}  // namespace

void clean_glyphs(PageContent& content) {
  drop_copies(content.glyphs);
  attach_accents(content.glyphs);
}

}  // namespace octavo::parsing
