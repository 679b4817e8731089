// The fixed encodings of fonts that often come with no Unicode map.
#pragma once

#include <string_view>

namespace octavo::parsing {

// The character at each code, or a space where none is known. Empty for a font of another kind.
std::u32string_view symbol_encoding(std::string_view font_name);

// What TeX's text fonts keep at the codes of control characters, or 0.
char32_t tex_text_character(char32_t code);

}  // namespace octavo::parsing
