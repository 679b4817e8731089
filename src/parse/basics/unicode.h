// Conversions between encodings and orders. What is not valid becomes U+FFFD.
#pragma once

#include <string>
#include <string_view>

namespace octavo::parsing {

inline constexpr char32_t replacement_character = 0xFFFD;

std::string to_utf8(std::u16string_view text);
std::u16string to_utf16(std::string_view utf8);
std::u32string to_utf32(std::u16string_view text);

// A line of text from left to right as it would be shown, with marks after their letters.
std::u32string in_visual_order(std::u32string_view text);

}  // namespace octavo::parsing
