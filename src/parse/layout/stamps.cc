#include "parse/layout/stamps.h"

#include "parse/basics/characters.h"
#include "parse/basics/geometry.h"

namespace octavo::parsing {
namespace {

constexpr float min_watermark_points = 24;

bool is_pale_grey(uint32_t color) {
  const auto [low, high] = std::minmax({color >> 16 & 0xFF, color >> 8 & 0xFF, color & 0xFF});
  return low >= 0xB0 && high <= 0xF0 && high - low < 0x10;
}

class Watermarks {
 public:
  explicit Watermarks(const PageContent& content) : content_(content) {
    float sum = 0;
    float count = 0;
    for (const Glyph& glyph : content.glyphs) {
      if (glyph.flow == Flow::slanted) continue;
      sum += glyph.size;
      ++count;
    }
    if (count > 0) min_size_ = std::max(min_watermark_points, 2 * sum / count);
  }

  // Why `glyph` is part of one, or null.
  const char* reason(const Glyph& glyph) const {
    if (glyph.tag >= 0 && content_.tags[glyph.tag].role == "Watermark") return "tagged as such";
    if (glyph.size < min_size_) return nullptr;
    if (glyph.flow == Flow::slanted) return "large and slanted";
    const bool central = std::abs(middle_y(glyph.box) / content_.page.height - 0.5F) < 0.2F;
    return glyph.size > 2 * min_size_ && central && is_pale_grey(glyph.color)
               ? "very large and pale"
               : nullptr;
  }

 private:
  const PageContent& content_;
  float min_size_ = far_away;
};

bool follows(const Glyph& previous, const Glyph& glyph) {
  return distance_between(previous.box, glyph.box) < 2 * glyph.size &&
         within(previous.size, glyph.size, 0.2F);
}

}  // namespace

std::vector<Draft> take_stamps(PageContent& content) {
  const Watermarks watermarks(content);
  std::vector<Draft> drafts;
  Glyph previous;
  size_t kept = 0;
  for (const Glyph& glyph : content.glyphs) {
    const char* reason = watermarks.reason(glyph);
    if (!reason && glyph.flow != Flow::slanted) {
      content.glyphs[kept++] = glyph;
      continue;
    }
    const BlockKind kind = reason ? BlockKind::watermark : BlockKind::paragraph;
    if (drafts.empty() || drafts.back().block.kind != kind || !follows(previous, glyph)) {
      Draft& draft = drafts.emplace_back();
      draft.block.places = {{content.page.number, glyph.box}};
      draft.style.size = rounded_size(glyph.size);
      draft.line_count = 1;
      draft.set_kind(kind, reason ? reason : "slanted text");
    } else if (glyph.space_before) {
      drafts.back().block.text += ' ';
    }
    Block& block = drafts.back().block;
    append_utf8(block.text, glyph.code);
    block.places[0].box = unite(block.places[0].box, glyph.box);
    previous = glyph;
  }
  content.glyphs.resize(kept);
  return drafts;
}

}  // namespace octavo::parsing
