// Classes of characters, with the ASCII cases inline, and UTF-8 that is known to be well formed.
#pragma once

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <string>
#include <string_view>

namespace octavo::parsing {

inline constexpr char32_t soft_hyphen = 0xAD;

inline bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }
inline bool is_lower(char32_t c) { return c < 0x80 ? c >= 'a' && c <= 'z' : u_islower(c) != 0; }
inline bool is_upper(char32_t c) { return c < 0x80 ? c >= 'A' && c <= 'Z' : u_isupper(c) != 0; }
inline bool is_letter(char32_t c) { return c < 0x80 ? is_lower(c | 0x20) : u_isalpha(c) != 0; }
inline bool is_mark(char32_t c) { return c >= 0x300 && (U_GET_GC_MASK(c) & U_GC_M_MASK) != 0; }
inline bool is_hyphen(char32_t c) {
  return c == '-' || c == soft_hyphen || c == 0x2010 || c == 0x2011;
}
inline bool is_one_of(char32_t c, std::u32string_view set) { return set.find(c) != set.npos; }
inline char32_t to_lower(char32_t c) {
  return c < 0x80 ? (is_upper(c) ? c | 0x20 : c) : static_cast<char32_t>(u_tolower(c));
}

inline bool is_right_to_left(char32_t c) {
  if (c < 0x590) return false;
  const UCharDirection direction = u_charDirection(c);
  return direction == U_RIGHT_TO_LEFT || direction == U_RIGHT_TO_LEFT_ARABIC;
}

// Chinese, Japanese and the scripts of Southeast Asia, whose lines break without a space. Korean
// has spaces.
inline bool is_unspaced(char32_t c) {
  return (c >= 0xE00 && c <= 0xEFF) || (c >= 0x1780 && c <= 0x17FF) ||
         (c >= 0x2E80 && c <= 0x312F) || (c >= 0x3190 && c <= 0x9FFF) ||
         (c >= 0xF900 && c <= 0xFAFF) || (c >= 0xFE30 && c <= 0xFE4F) ||
         (c >= 0xFF00 && c <= 0xFF9F) || (c >= 0x20000 && c <= 0x3FFFF);
}

// Operators, Greek letters and mathematical alphabets.
inline bool is_mathematical(char32_t c) {
  if (c < 0x80) return c == '=' || c == '+' || c == '<' || c == '>';
  return u_charType(c) == U_MATH_SYMBOL || (c >= 0x1D400 && c <= 0x1D7FF);
}

inline void append_utf8(std::string& text, char32_t c) {
  if (c < 0x80) {
    text += static_cast<char>(c);
    return;
  }
  char bytes[U8_MAX_LENGTH];
  size_t length = 0;
  U8_APPEND_UNSAFE(bytes, length, c);
  text.append(bytes, length);
}

// Removes the first character of `text` and returns it; 0 when there is none.
inline char32_t take_first(std::string_view& text) {
  if (text.empty()) return 0;
  size_t length = 0;
  UChar32 c = 0;
  U8_NEXT_OR_FFFD(text.data(), length, text.size(), c);  // NOLINT(bugprone-inc-dec-in-conditions)
  text.remove_prefix(length);
  return c;
}

inline char32_t take_last(std::string_view& text) {
  if (text.empty()) return 0;
  size_t start = text.size() - 1;
  while (start > 0 && U8_IS_TRAIL(text[start])) --start;
  std::string_view last = text.substr(start);
  text = text.substr(0, start);
  return take_first(last);
}

inline char32_t first_character(std::string_view text) { return take_first(text); }
inline char32_t last_character(std::string_view text) { return take_last(text); }

}  // namespace octavo::parsing
