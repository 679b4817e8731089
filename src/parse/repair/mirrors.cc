#include "parse/repair/mirrors.h"

#include <unicode/ubidi.h>

#include <algorithm>
#include <string>

#include "parse/basics/characters.h"

namespace octavo::parsing {
namespace {

enum class Lean : uint8_t { left, right, weak, neutral };

Lean lean_of(char32_t code) {
  if (U_IS_SURROGATE(code)) return Lean::neutral;
  switch (u_charDirection(static_cast<UChar32>(code))) {
    case U_LEFT_TO_RIGHT:
      return Lean::left;
    case U_RIGHT_TO_LEFT:
    case U_RIGHT_TO_LEFT_ARABIC:
      return Lean::right;
    case U_ARABIC_NUMBER:
    case U_BOUNDARY_NEUTRAL:
    case U_COMMON_NUMBER_SEPARATOR:
    case U_DIR_NON_SPACING_MARK:
    case U_EUROPEAN_NUMBER:
    case U_EUROPEAN_NUMBER_SEPARATOR:
    case U_EUROPEAN_NUMBER_TERMINATOR:
      return Lean::weak;
    default:
      return Lean::neutral;
  }
}

char32_t mirrored(char32_t code) { return u_charMirror(static_cast<UChar32>(code)); }

// PDFium's rule: at least as many stretches of right-to-left letters as of others.
bool starts_from_the_right(std::span<const char32_t> line) {
  int left = 0;
  int right = 0;
  Lean last = Lean::neutral;
  for (const char32_t code : line) {
    const Lean lean = lean_of(code);
    left += lean == Lean::left && last != lean;
    right += lean == Lean::right && last != lean;
    last = lean;
  }
  return right > 0 && right >= left;
}

// The glyphs that have a mirror image and stand in a right-to-left stretch of `line`.
std::vector<Glyph*> find_turned(std::span<Glyph> line) {
  std::u16string shown;
  int balance = 0;
  for (const Glyph& glyph : line) {
    shown += glyph.code <= 0xFFFF ? static_cast<char16_t>(glyph.code) : u'a';
    balance += is_right_to_left(glyph.code) ? 1 : -static_cast<int>(is_letter(glyph.code));
  }
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUBiDiPointer bidi{ubidi_open()};
  ubidi_setPara(bidi.getAlias(), shown.data(), static_cast<int32_t>(shown.size()),
                balance >= 0 ? UBIDI_RTL : UBIDI_LTR, nullptr, &status);
  std::vector<Glyph*> turned;
  for (int32_t i = 0; i < std::ssize(line) && U_SUCCESS(status); ++i) {
    if (ubidi_getLevelAt(bidi.getAlias(), i) % 2 == 1 && mirrored(line[i].code) != line[i].code) {
      turned.push_back(&line[i]);
    }
  }
  return turned;
}

}  // namespace

void undo_mirroring(std::span<char32_t> codes, bool all_from_the_right) {
  if (!all_from_the_right && std::ranges::none_of(codes, is_right_to_left)) return;
  for (auto begin = codes.begin(), end = begin; begin != codes.end(); begin = end) {
    end = std::find(begin + 1, codes.end(), U'\n');
    bool turned = all_from_the_right || starts_from_the_right({begin, end});
    for (char32_t& code : std::span{begin, end}) {
      const Lean lean = lean_of(code);
      if (lean == Lean::left || lean == Lean::right) turned = lean == Lean::right;
      if (lean == Lean::neutral && turned) code = mirrored(code);
    }
  }
}

void settle_mirrors(std::span<const std::span<Glyph>> lines) {
  std::vector<Glyph*> all;
  int evidence_of_shapes = 0;  // A pair stands as "( )" by its shapes and as ") (" by its meanings.
  for (const std::span<Glyph> line : lines) {
    char32_t first = 0;
    char32_t last = 0;
    for (Glyph* glyph : find_turned(line)) {
      all.push_back(glyph);
      if (!is_one_of(glyph->code, U"()[]")) continue;
      if (first == 0) first = glyph->code;
      last = glyph->code;
    }
    if (first != last && mirrored(first) == last) evidence_of_shapes += first < last ? 1 : -1;
  }
  if (evidence_of_shapes < 0) return;
  for (Glyph* glyph : all) glyph->code = mirrored(glyph->code);
}

}  // namespace octavo::parsing
