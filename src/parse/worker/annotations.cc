#include "parse/worker/annotations.h"

#include "parse/basics/characters.h"
#include "parse/basics/geometry.h"
#include "parse/basics/glyph_box.h"
#include "parse/basics/unicode.h"
#include "parse/worker/transform.h"

namespace octavo::parsing {
namespace {

using namespace pdfium;

constexpr float letter_width_em = 0.5F;
constexpr float leading_em = 1.2F;
constexpr float usual_size = 10;
// Each span under a link has a copy of its target. RFC 9110 asks servers to take this many.
constexpr size_t max_link_bytes = 8000;

std::u16string selected_labels(Form* form, Annotation* field) {
  std::u16string labels;
  for (int i = 0, count = FPDFAnnot_GetOptionCount(form, field); i < count; ++i) {
    if (!FPDFAnnot_IsOptionSelected(form, field, i)) continue;
    if (!labels.empty()) labels += u", ";
    labels += fetch<char16_t>(
        [&](auto... out) { return FPDFAnnot_GetOptionLabel(form, field, i, out...); });
  }
  return labels;
}

std::u16string entry(Annotation* annotation, const char* key) {
  return fetch<char16_t>(
      [&](auto... out) { return FPDFAnnot_GetStringValue(annotation, key, out...); });
}

// By the appearance that it shows.
bool is_checked(Annotation* button) {
  std::u16string state = entry(button, "AS");
  if (state.empty()) state = entry(button, "V");
  return !state.empty() && state != u"Off";
}

std::u16string field_value(Form* form, Annotation* field) {
  const auto value = [&](auto... out) { return FPDFAnnot_GetFormFieldValue(form, field, out...); };
  switch (FPDFAnnot_GetFormFieldType(form, field)) {
    case FPDF_FORMFIELD_CHECKBOX:
    case FPDF_FORMFIELD_RADIOBUTTON:
      return is_checked(field) ? u"☒" : u"☐";
    case FPDF_FORMFIELD_COMBOBOX:
    case FPDF_FORMFIELD_LISTBOX: {
      const std::u16string labels = selected_labels(form, field);
      return labels.empty() ? fetch<char16_t>(value) : labels;
    }
    case FPDF_FORMFIELD_TEXTFIELD:
      if (FPDFAnnot_GetFormFieldFlags(form, field) & FPDF_FORMFLAG_TEXT_PASSWORD) return {};
      return fetch<char16_t>(value);
    default:
      return {};
  }
}

bool is_blank(char32_t code) { return code <= ' ' || u_isUWhiteSpace(static_cast<UChar32>(code)); }

// At spaces, into lines of `room` characters or a little more.
std::vector<std::u32string_view> wrap(std::u32string_view text, size_t room) {
  std::vector<std::u32string_view> lines;
  while (!text.empty()) {
    size_t end = std::min(text.find_first_of(U"\r\n"), text.size());
    if (end > room) end = std::min(end, text.find(' ', room));
    if (end > 0) lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

// Letters have no true places here: they are evenly spaced, and squeezed to stay in the box.
void typeset(std::u32string_view text, const Box& box, PageContent& content) {
  const float size = std::clamp(height(box), 1.0F, usual_size);
  const bool one_line = height(box) < 2 * leading_em * size;
  const auto room = static_cast<size_t>(width(box) / (letter_width_em * size));
  const auto lines = wrap(text, one_line ? text.size() : room);
  if (lines.empty()) return;
  if (content.fonts.empty() || content.fonts.back().name != "Form") {
    content.fonts.push_back({.name = "Form"});
  }
  const float leading = std::min(leading_em * size, height(box) / static_cast<float>(lines.size()));
  Glyph glyph{.size = std::clamp(leading, 0.1F, size),
              .font = static_cast<uint16_t>(content.fonts.size() - 1)};
  glyph.baseline = one_line && lines.size() == 1 ? middle_y(box) + 0.3F * size : box.y0 + leading;
  for (const std::u32string_view shown : lines) {
    const std::u32string line = in_visual_order(shown);
    const float step =
        std::min(letter_width_em * glyph.size, width(box) / static_cast<float>(line.size()));
    glyph.box.x1 = box.x0;
    glyph.space_before = true;
    fit_to_baseline(glyph);
    for (const char32_t code : line) {
      glyph.code = code;
      glyph.box.x0 = glyph.box.x1;
      glyph.box.x1 += step;
      if (!is_blank(code)) content.glyphs.push_back(glyph);
      glyph.space_before = is_blank(code);
    }
    glyph.baseline += leading;
  }
}

}  // namespace

void read_annotations(PdfFile& file, pdfium::Page* page, PageContent& content) {
  const Matrix to_shown = shown_from_pdf(page);
  for (int i = 0, count = FPDFPage_GetAnnotCount(page); i < count; ++i) {
    const Owned<Annotation> owned{FPDFPage_GetAnnot(page, i)};
    Annotation* annotation = owned.get();
    Rect rect;
    if (!FPDFAnnot_GetRect(annotation, &rect)) continue;
    const Box box = clipped(bounds_of(rect, to_shown), box_of(content.page));
    const int hidden = FPDF_ANNOT_FLAG_HIDDEN | FPDF_ANNOT_FLAG_NOVIEW;
    if (!exists(box) || area(box) == 0 || (FPDFAnnot_GetFlags(annotation) & hidden) != 0) continue;

    const int subtype = FPDFAnnot_GetSubtype(annotation);
    if (subtype == FPDF_ANNOT_LINK) {
      Action* action = FPDFLink_GetAction(FPDFAnnot_GetLink(annotation));
      const auto uri = [&](auto... out) {
        return FPDFAction_GetURIPath(file.document(), action, out...);
      };
      const std::string target = to_utf8(to_utf16(fetch<char>(uri)));
      if (!target.empty() && target.size() <= max_link_bytes)
        content.links.push_back({box, target});
    } else if (subtype == FPDF_ANNOT_WIDGET) {
      typeset(to_utf32(field_value(file.form(), annotation)), box, content);
    } else if (subtype == FPDF_ANNOT_FREETEXT) {
      typeset(to_utf32(entry(annotation, "Contents")), box, content);
    }
  }
}

}  // namespace octavo::parsing
