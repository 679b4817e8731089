// Writes mathematics as LaTeX, from where its glyphs stand.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "parse/layout/sheet.h"

namespace octavo::parsing {

// A glyph on its sheet.
struct Symbol {
  char32_t code = 0;
  float x0 = 0;
  float x1 = 0;
  float baseline = 0;
  float size = 0;
  const Typeface* face = nullptr;
};

// `symbols` are in the order drawn. The result is one line that holds nothing which Markdown takes
// for a tag, a link or code. It is empty for what is too long to be a formula.
std::string to_latex(const Sheet& sheet, std::span<const Symbol> symbols);

// One symbol, with its accent and alphabet.
std::string symbol_latex(const Symbol& symbol);

// "sin", "log" and the other words that LaTeX has a command for.
bool is_function_name(std::string_view word);

}  // namespace octavo::parsing
