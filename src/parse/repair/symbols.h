// The fixed encodings of fonts that often come with no Unicode map.
#pragma once

#include <string_view>

namespace octavo::parsing {

enum class SymbolFont { none, tex_extension, tex_symbols, publishers_symbols, adobe, wingdings };

SymbolFont symbol_font(std::string_view name);

// What the font's own code stands for, or 0. The width shows up a subset that was numbered afresh.
char32_t symbol_character(SymbolFont font, char32_t code, float width_em);

// Journals' mathematics font maps its signs to Latin letters: "ðx þ 1Þ ¼ 2".
char32_t publishers_character(char32_t mapped);

// What TeX's text fonts keep at the codes of control characters, or 0.
char32_t tex_text_character(char32_t code);

}  // namespace octavo::parsing
