#include "parse/basics/unicode.h"

#include <unicode/ubidi.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "parse/basics/characters.h"

namespace octavo::parsing {
namespace {

icu::UnicodeString view_of(std::u16string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size follows.
  return {0, text.data(), static_cast<int32_t>(text.size())};
}

}  // namespace

std::string to_utf8(std::u16string_view text) {
  std::string utf8;
  return view_of(text).toUTF8String(utf8);
}

std::u16string to_utf16(std::string_view utf8) {
  const auto text = icu::UnicodeString::fromUTF8(utf8);
  return {text.getBuffer(), static_cast<size_t>(text.length())};
}

std::u32string to_utf32(std::u16string_view text) {
  std::u32string codes(text.size(), 0);
  UErrorCode status = U_ZERO_ERROR;
  codes.resize(view_of(text).toUTF32(reinterpret_cast<UChar32*>(codes.data()),
                                     static_cast<int32_t>(codes.size()), status));
  return codes;
}

std::u32string in_visual_order(std::u32string_view text) {
  if (std::ranges::none_of(text, is_right_to_left)) return std::u32string{text};
  const auto logical = icu::UnicodeString::fromUTF32(reinterpret_cast<const UChar32*>(text.data()),
                                                     static_cast<int32_t>(text.size()));
  std::u16string visual(logical.length(), 0);
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUBiDiPointer bidi{ubidi_open()};
  ubidi_setPara(bidi.getAlias(), logical.getBuffer(), logical.length(), UBIDI_DEFAULT_RTL, nullptr,
                &status);
  ubidi_writeReordered(bidi.getAlias(), visual.data(), logical.length(), UBIDI_KEEP_BASE_COMBINING,
                       &status);
  return to_utf32(visual);
}

}  // namespace octavo::parsing
