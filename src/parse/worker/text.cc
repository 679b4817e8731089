#include "parse/worker/text.h"

#include <map>
#include <utility>

#include "parse/basics/characters.h"
#include "parse/basics/geometry.h"
#include "parse/basics/glyph_box.h"
#include "parse/basics/unicode.h"
#include "parse/repair/fonts.h"
#include "parse/repair/mirrors.h"

namespace octavo::parsing {
namespace {

using namespace pdfium;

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

// PDFium's box also holds ink that lies before the glyph's origin.
void start_at(Point origin, Glyph& glyph) {
  Box& box = glyph.box;
  const float x = std::clamp(origin.x, box.x0, box.x1);
  const float y = std::clamp(origin.y, box.y0, box.y1);
  if (glyph.flow == Flow::across && x < box.x1) box.x0 = x;
  if (glyph.flow == Flow::back && x > box.x0) box.x1 = x;
  if (glyph.flow == Flow::down && y < box.y1) box.y0 = y;
  if (glyph.flow == Flow::up && y > box.y0) box.y1 = y;
}

bool is_sane(const Box& box) {
  return exists(box) && std::min(box.x0, box.y0) > -max_points &&
         std::max(box.x1, box.y1) < max_points;
}

// PDFium shares a glyph's box among the characters of its /ActualText, though accents take no room.
void join_if_accented(std::span<Glyph> cluster) {
  constexpr size_t max_characters = 4;
  if (cluster.size() > max_characters ||
      std::ranges::count_if(cluster, is_mark, &Glyph::code) + 1 != std::ssize(cluster)) {
    return;
  }
  Box whole = no_box;
  for (const Glyph& glyph : cluster) whole = unite(whole, glyph.box);
  for (Glyph& glyph : cluster) glyph.box = whole;
}

std::string program_of(pdfium::Font* font) {
  size_t size_bytes = 0;
  FPDFFont_GetFontData(font, nullptr, 0, &size_bytes);
  std::string program(size_bytes, '\0');
  FPDFFont_GetFontData(font, reinterpret_cast<unsigned char*>(program.data()), size_bytes,
                       &size_bytes);
  return program;
}

bool is_type3(pdfium::Font* font) {
  size_t size_bytes = 0;
  FPDFFont_GetFontData(font, nullptr, 0, &size_bytes);
  return size_bytes == 0;  // Every other font has a program, if only a substitute's.
}

class TextReader {
 public:
  TextReader(pdfium::Page* page, std::span<const PlacedObject> objects, PageTags& tags)
      : text_(FPDFText_LoadPage(page)), to_shown_(shown_from_pdf(page)), tags_(tags) {
    for (const PlacedObject& placed : objects) {
      if (placed.type == FPDF_PAGEOBJ_TEXT) settings_.emplace_back(placed.object, &placed.setting);
    }
    std::ranges::sort(settings_);
  }

  TextLayer read(bool all_from_the_right) {
    const int count = std::max(FPDFText_CountChars(text_.get()), 0);
    layer_.glyphs.reserve(count);
    std::vector<char32_t> codes(count);
    for (int index = 0; index < count; ++index)
      codes[index] = FPDFText_GetUnicode(text_.get(), index);
    undo_mirroring(codes, all_from_the_right);
    for (int index = 0; index < count; ++index) {
      const char32_t code = codes[index];
      layer_.zero_codes += code == 0;
      if (FPDFText_HasUnicodeMapError(text_.get(), index) == 1) {
        add_unmapped(code, index);
      } else if (code > ' ' && code <= '~') {
        add(code, index, false);
      } else if (code == ' ' || u_isUWhiteSpace(static_cast<UChar32>(code))) {
        space_pending_ = true;
      } else {
        index += add_unusual(code, index);
      }
    }
    restore_drawing_order();
    return std::move(layer_);
  }

 private:
  // PDFium sorts the objects of a line from left to right, which scrambles fractions and accents.
  void restore_drawing_order() {
    if (std::ranges::is_sorted(runs_, {}, &Run::setting)) return;
    const std::vector<Glyph> sorted = std::exchange(layer_.glyphs, {});
    for (size_t i = 0; i < runs_.size(); ++i) {
      runs_[i].end = i + 1 < runs_.size() ? runs_[i + 1].begin : sorted.size();
    }
    std::ranges::stable_sort(runs_, {}, &Run::setting);
    size_t last = 0;
    for (const Run& run : runs_) {
      for (size_t i = run.begin; i < run.end; last = i++) {
        Glyph& glyph = layer_.glyphs.emplace_back(sorted[i]);
        if (i == last + 1) continue;
        glyph.space_before = distance_between(sorted[last].box, glyph.box) > 0.15F * glyph.size;
      }
    }
  }

  void add_unmapped(char32_t code, int index) {
    double left = 0;
    double right = 0;
    double bottom = 0;
    double top = 0;
    FPDFText_GetCharBox(text_.get(), index, &left, &right, &bottom, &top);
    const bool has_ink = std::min(right - left, top - bottom) > 0.02;
    if (has_ink) {
      add(code, index, true);
    } else {
      space_pending_ = true;
    }
  }

  // Returns how many of the following characters it has used up.
  int add_unusual(char32_t code, int index) {
    if (U_IS_SURROGATE(code)) {  // Beside right-to-left text the halves come swapped.
      const char32_t next = FPDFText_GetUnicode(text_.get(), index + 1);
      const auto [lead, trail] = std::minmax(code, next);
      if (U16_IS_LEAD(lead) && U16_IS_TRAIL(trail)) {
        add(U16_GET_SUPPLEMENTARY(lead, trail), index, false);
        return 1;
      }
    }
    if (is_hyphen(code) || code == 0x2011 || FPDFText_IsHyphen(text_.get(), index) == 1) {
      add('-', index, false);
    } else if (!U_IS_UNICODE_CHAR(code) || u_isISOControl(static_cast<UChar32>(code))) {
      add_unmapped(code, index);
    } else if (!is_one_of(code, U"\u200B\u200E\u200F\u2060\uFEFF")) {
      add(code, index, false);
    }
    return 0;
  }

  void add(char32_t code, int index, bool unmapped) {
    Object* object = FPDFText_GetTextObject(text_.get(), index);
    if (object == nullptr) return;
    if (object != object_ || unmapped != unmapped_) start_run(object, index, unmapped);
    double x = 0;
    double y = 0;
    Rect rect;
    FPDFText_GetCharOrigin(text_.get(), index, &x, &y);
    FPDFText_GetLooseCharBox(text_.get(), index, &rect);
    const Point origin = Point{static_cast<float>(x), static_cast<float>(y)} * to_shown_;
    Glyph glyph = style_;
    glyph.code = code;
    glyph.box = bounds_of(rect, to_shown_);
    if (!is_sane(glyph.box) || !(glyph.size > 0)) return;
    if (!is_mark(code)) start_at(origin, glyph);
    glyph.baseline = is_sideways(glyph.flow) ? origin.x : origin.y;
    fit_to_baseline(glyph);
    if (!is_sane(glyph.box) || !std::isfinite(glyph.baseline)) return;
    if (!exists(clipped(glyph.box, clip_))) return;
    glyph.space_before = std::exchange(space_pending_, false);
    layer_.glyphs.push_back(glyph);
    const bool same_origin = origin.x == origin_.x && origin.y == origin_.y;
    origin_ = origin;
    cluster_size_ =
        same_origin ? std::min(cluster_size_ + 1, layer_.glyphs.size() - runs_.back().begin) : 1;
    if (cluster_size_ > 1) join_if_accented(std::span{layer_.glyphs}.last(cluster_size_));
  }

  void start_run(Object* object, int index, bool unmapped) {
    object_ = object;
    unmapped_ = unmapped;
    const auto found = std::ranges::lower_bound(settings_, object, {}, &SettingOf::first);
    const Setting& setting = *(found != settings_.end() ? *found : settings_.back()).second;
    runs_.push_back({&setting, layer_.glyphs.size()});
    clip_ = setting.clip;
    style_.tag = tags_.find(setting);

    Matrix m;
    float font_size = 0;
    FPDFText_GetMatrix(text_.get(), index, &m);
    FPDFTextObj_GetFontSize(object, &font_size);
    m = chain(m, to_shown_);
    const float size = std::abs(font_size * (m.a * m.d - m.b * m.c)) / std::hypot(m.a, m.b);
    style_.size = size < max_points ? size : 0;
    style_.flow = flow_of({font_size * m.a, font_size * m.b});
    const Paint fill = fill_of(object);
    style_.color = fill.color;
    const int mode = FPDFTextObj_GetTextRenderMode(object);
    style_.font =
        font_index({FPDFTextObj_GetFont(object), unmapped,
                    mode == FPDF_TEXTRENDERMODE_INVISIBLE || (mode == 0 && fill.alpha == 0),
                    mode == FPDF_TEXTRENDERMODE_FILL_STROKE});
  }

  struct FontUse {
    pdfium::Font* font;
    bool unmapped;
    bool invisible;
    bool thickened;

    auto operator<=>(const FontUse&) const = default;
  };

  uint16_t font_index(const FontUse& use) {
    constexpr size_t max_fonts = 4096;
    if (layer_.fonts.size() >= max_fonts && !fonts_.contains(use)) return 0;
    const auto [entry, added] = fonts_.try_emplace(use, layer_.fonts.size());
    if (added) {
      const auto name = [&](auto... out) { return FPDFFont_GetBaseFontName(use.font, out...); };
      layer_.fonts.push_back(
          describe_font({fetch<char>(name), FPDFFont_GetFlags(use.font),
                         FPDFFont_GetWeight(use.font), [&] { return program_of(use.font); }}));
      layer_.fonts.back().bold |= use.thickened;
      layer_.traits.push_back({use.unmapped, use.invisible, is_type3(use.font)});
    }
    return entry->second;
  }

  // The glyphs of one object. Settings lie in memory in the order drawn.
  struct Run {
    const Setting* setting;
    size_t begin;
    size_t end;
  };

  using SettingOf = std::pair<Object*, const Setting*>;

  const Owned<TextPage> text_;
  const Matrix to_shown_;
  PageTags& tags_;
  std::vector<SettingOf> settings_;  // Of every text object, sorted.
  std::map<FontUse, uint16_t> fonts_;
  TextLayer layer_;
  std::vector<Run> runs_;
  bool space_pending_ = false;

  // Of the last character.
  Object* object_ = nullptr;
  bool unmapped_ = false;
  Glyph style_;
  Box clip_;
  Point origin_;
  size_t cluster_size_ = 0;  // How many characters of its object have had this origin.
};

}  // namespace

TextLayer read_text(pdfium::Page* page, std::span<const PlacedObject> objects, PageTags& tags,
                    bool all_from_the_right) {
  return TextReader{page, objects, tags}.read(all_from_the_right);
}

}  // namespace octavo::parsing
