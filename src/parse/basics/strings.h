// Searches in text, byte by byte.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace octavo::parsing {

using Alternatives = std::initializer_list<std::string_view>;

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != text.npos;
}

inline bool contains_any(std::string_view text, Alternatives parts) {
  return std::ranges::any_of(parts, [text](auto part) { return contains(text, part); });
}

inline bool starts_with_any(std::string_view text, Alternatives parts) {
  return std::ranges::any_of(parts, [text](auto part) { return text.starts_with(part); });
}

inline bool ends_with_any(std::string_view text, Alternatives parts) {
  return std::ranges::any_of(parts, [text](auto part) { return text.ends_with(part); });
}

inline bool is_among(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

inline std::string_view first_word(std::string_view text) { return text.substr(0, text.find(' ')); }
inline std::string_view last_word(std::string_view text) {
  return text.substr(text.rfind(' ') + 1);
}

// Empty parts are kept.
inline std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t begin = 0; begin <= text.size(); begin += parts.back().size() + 1) {
    parts.push_back(text.substr(begin, text.find(separator, begin) - begin));
  }
  return parts;
}

// The same in every locale.
inline std::string ascii_lower(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
  return lower;
}

}  // namespace octavo::parsing
