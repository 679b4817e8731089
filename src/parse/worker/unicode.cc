#include "parse/worker/unicode.h"

#include <unicode/unistr.h>

namespace octavo::parsing {
namespace {

icu::UnicodeString view_of(std::u16string_view text) {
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

}  // namespace octavo::parsing
