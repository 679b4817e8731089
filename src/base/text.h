// Small edits of names, headers and settings. Only ASCII counts as a letter or a space.
#pragma once

#include <string>
#include <string_view>

namespace octavo {

inline std::string trimmed(std::string_view text, std::string_view unwanted = " \t\r\n") {
  const size_t begin = text.find_first_not_of(unwanted);
  if (begin == std::string_view::npos) return {};
  return std::string{text.substr(begin, text.find_last_not_of(unwanted) + 1 - begin)};
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

inline std::string lower_case(std::string text) {
  for (char& c : text) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return text;
}

}  // namespace octavo
