#include "parse/worker/text.h"

#include <unicode/uchar.h>

#include <map>
#include <utility>

#include "parse/worker/fonts.h"
#include "parse/worker/unicode.h"

namespace octavo::parsing {
namespace {

using namespace pdfium;

// In ems. Fonts' own figures are too often wrong to be of use.
constexpr float ascent = 0.8F;
constexpr float descent = 0.2F;
constexpr float max_tilt = 0.1F;  // The tangent up to which text counts as level or upright.

Flow flow_of(Point direction) {
  if (std::abs(direction.y) <= max_tilt * std::abs(direction.x)) {
    return direction.x > 0 ? Flow::across : Flow::back;
  }
  if (std::abs(direction.x) <= max_tilt * std::abs(direction.y)) {
    return direction.y > 0 ? Flow::down : Flow::up;
  }
  return Flow::slanted;
}

// `loose` is PDFium's box, which is right only along the line.
void place(Glyph& glyph, Point origin, const Box& loose) {
  const float above = ascent * glyph.size;
  const float below = descent * glyph.size;
  const auto [x, y] = origin;
  glyph.baseline = glyph.flow == Flow::down || glyph.flow == Flow::up ? x : y;
  switch (glyph.flow) {
    case Flow::across:
      glyph.box = {std::clamp(x, loose.x0, loose.x1), y - above, loose.x1, y + below};
      break;
    case Flow::back:
      glyph.box = {loose.x0, y - below, std::clamp(x, loose.x0, loose.x1), y + above};
      break;
    case Flow::down:
      glyph.box = {x - below, std::clamp(y, loose.y0, loose.y1), x + above, loose.y1};
      break;
    case Flow::up:
      glyph.box = {x - above, loose.y0, x + below, std::clamp(y, loose.y0, loose.y1)};
      break;
    case Flow::slanted:
      glyph.box = loose;
  }
}

class TextReader {
 public:
  TextReader(pdfium::Page* page, std::span<const PlacedObject> objects, PageTags& tags,
             PageContent& content)
      : text_(FPDFText_LoadPage(page)),
        to_shown_(shown_from_pdf(page)),
        tags_(tags),
        content_(content) {
    for (const PlacedObject& placed : objects) {
      if (placed.type == FPDF_PAGEOBJ_TEXT) settings_.emplace_back(placed.object, &placed.setting);
    }
    std::ranges::sort(settings_);
  }

  void read() {
    const int count = std::max(FPDFText_CountChars(text_.get()), 0);
    content_.glyphs.reserve(count);
    for (int index = 0; index < count; ++index) {
      char32_t code = FPDFText_GetUnicode(text_.get(), index);
      if (FPDFText_HasUnicodeMapError(text_.get(), index) == 1) {
        code = replacement_character;
      } else if (code == ' ' || ((code < ' ' || code > '~') && u_isUWhiteSpace(code))) {
        space_pending_ = true;
        continue;
      } else if (code < ' ' || code > '~') {
        code = unusual_character(code, index);
      }
      if (code != 0) add(code, index);
    }
  }

 private:
  // 0 for what shows nothing.
  char32_t unusual_character(char32_t code, int& index) const {
    if (code == 0xAD || FPDFText_IsHyphen(text_.get(), index) == 1) return '-';
    if (U16_IS_LEAD(code)) {
      const char32_t trail = FPDFText_GetUnicode(text_.get(), index + 1);
      if (!U16_IS_TRAIL(trail)) return replacement_character;
      ++index;
      return U16_GET_SUPPLEMENTARY(code, trail);
    }
    if (code == 0x200B || code == 0xFEFF) return 0;
    return U_IS_UNICODE_CHAR(code) && !u_isISOControl(code) ? code : replacement_character;
  }

  void add(char32_t code, int index) {
    Object* object = FPDFText_GetTextObject(text_.get(), index);
    if (object == nullptr) return;
    if (object != object_) start_object(object, index);
    double x = 0;
    double y = 0;
    Rect rect;
    FPDFText_GetCharOrigin(text_.get(), index, &x, &y);
    FPDFText_GetLooseCharBox(text_.get(), index, &rect);
    const Box loose = bounds_of(rect, to_shown_);
    if (!exists(loose)) return;
    Glyph glyph = style_;
    place(glyph, Point{static_cast<float>(x), static_cast<float>(y)} * to_shown_, loose);
    if (!exists(clipped(glyph.box, clip_))) return;
    glyph.code = code;
    glyph.space_before = std::exchange(space_pending_, false);
    content_.glyphs.push_back(glyph);
  }

  void start_object(Object* object, int index) {
    object_ = object;
    const auto found =
        std::ranges::lower_bound(settings_, std::pair<Object*, const Setting*>{object, nullptr});
    const bool listed = found != settings_.end() && found->first == object;
    clip_ = listed ? found->second->clip : Box{0, 0, content_.page.width, content_.page.height};
    style_.tag = listed ? tags_.find(*found->second) : -1;

    Matrix m;
    float font_size = 0;
    FPDFText_GetMatrix(text_.get(), index, &m);
    FPDFTextObj_GetFontSize(object, &font_size);
    m = chain(m, to_shown_);
    style_.size = std::abs(font_size * (m.a * m.d - m.b * m.c)) / std::hypot(m.a, m.b);
    style_.flow = flow_of({font_size * m.a, font_size * m.b});
    style_.color = fill_of(object).color;
    const bool thickened = FPDFTextObj_GetTextRenderMode(object) == FPDF_TEXTRENDERMODE_FILL_STROKE;
    style_.font = font_index(FPDFTextObj_GetFont(object), thickened);
  }

  uint16_t font_index(pdfium::Font* handle, bool thickened) {
    if (content_.fonts.size() >= UINT16_MAX) return 0;
    const auto [entry, added] = fonts_.try_emplace({handle, thickened}, content_.fonts.size());
    if (added) {
      const auto name = [&](auto... out) { return FPDFFont_GetBaseFontName(handle, out...); };
      content_.fonts.push_back(
          describe_font(fetch<char>(name), FPDFFont_GetFlags(handle), FPDFFont_GetWeight(handle)));
      content_.fonts.back().bold |= thickened;
    }
    return entry->second;
  }

  const Owned<TextPage> text_;
  const Matrix to_shown_;
  PageTags& tags_;
  PageContent& content_;
  std::vector<std::pair<Object*, const Setting*>> settings_;  // Sorted.
  std::map<std::pair<pdfium::Font*, bool>, uint16_t> fonts_;

  Object* object_ = nullptr;  // That of the last character, which the next two describe.
  Glyph style_;
  Box clip_;
  bool space_pending_ = false;
};

}  // namespace

void read_text(pdfium::Page* page, std::span<const PlacedObject> objects, PageTags& tags,
               PageContent& content) {
  TextReader{page, objects, tags, content}.read();
}

}  // namespace octavo::parsing
