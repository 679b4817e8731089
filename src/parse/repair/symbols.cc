#include "parse/repair/symbols.h"

#include <array>
#include <cstdint>

#include "parse/basics/strings.h"

namespace octavo::parsing {
namespace {

// Thirty-two codes a line.
constexpr std::u32string_view tex_extension =
    U"()[]⌊⌋⌈⌉{}⟨⟩|‖/\\()()[]⌊⌋⌈⌉{}⟨⟩/\\"
    U"()[]⌊⌋⌈⌉{}⟨⟩/\\/\\⎛⎞⎡⎤⎣⎦⎢⎥⎧⎫⎩⎭⎨⎬⎪|"
    U"⎝⎠⎜⎟⟨⟩⊔⊔∮∮⊙⊙⊕⊕⊗⊗∑∏∫⋃⋂⊎⋀⋁∑∏∫⋃⋂⊎⋀⋁"
    U"∐∐ˆˆˆ˜˜˜[]⌊⌋⌈⌉{}√√√√√|⌜‖↑↓⌒⌒⌣⌣⇑⇓";
constexpr std::u32string_view tex_symbols =
    U"−·×∗÷⋄±∓⊕⊖⊗⊘⊙◯∘•≍≡⊆⊇≤≥⪯⪰∼≈⊂⊃≪≫≺≻"
    U"←→↑↓↔↗↘≃⇐⇒⇑⇓⇔↖↙∝′∞∈∋△▽/|∀∃¬∅ℜℑ⊤⊥"
    U"ℵABCDEFGHIJKLMNOPQRSTUVWXYZ∪∩⊎∧∨"
    U"⊢⊣⌊⌋⌈⌉{}⟨⟩|‖↕⇕\\≀√⨿∇∫⊔⊓⊑⊒§†‡¶♣♢♡♠";
constexpr std::u32string_view adobe_symbol =
    U"                                "
    U" !∀#∃%&∋()∗+,−./0123456789:;<=>?"
    U"≅ΑΒΧ∆ΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"
    U" αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼ "
    U"                                "
    U"€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…  ↵"
    U"ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓"
    U"◊⟨®©™∑           ⟩∫⌠ ⌡          ";
constexpr std::u32string_view wingdings =
    U"                                "
    U"        ☎ ✉                     "
    U"      ☞   ☺                     "
    U"            ●○■□□□□◆◆◆❖◆☒       "
    U"                              ·•"
    U" ○     ▪☐  ★                    "
    U"                        ➢      ←"
    U"→↑↓     ➔       ⇨          ✗✓☒☑ ";

// Of the first codes, which are those that a renumbered subset uses. Hundredths of an em.
using Widths = std::array<uint8_t, 32>;
constexpr Widths tex_extension_widths = {46, 46, 42, 42, 47, 47, 47, 47, 58,  58, 47,
                                         47, 33, 56, 58, 58, 60, 60, 74, 74,  53, 53,
                                         58, 58, 58, 58, 75, 75, 75, 75, 104, 104};
constexpr Widths tex_symbols_widths = {78, 28, 78,  50, 78, 50, 78,  78,  78, 78, 78,
                                       78, 78, 100, 50, 50, 78, 78,  78,  78, 78, 78,
                                       78, 78, 78,  78, 78, 78, 100, 100, 78, 78};

char32_t look_up(std::u32string_view table, char32_t code) {
  return code < table.size() && table[code] != ' ' ? table[code] : 0;
}

// The fonts for small sizes are wider.
bool fits(const Widths& widths, char32_t code, float width_em) {
  if (code >= widths.size()) return true;
  const float ratio = 100 * width_em / static_cast<float>(widths[code]);
  return ratio > 0.9F && ratio < 1.3F;
}

}  // namespace

SymbolFont symbol_font(std::string_view name) {
  if (contains_any(name, {"CMEX", "MathExtension", "txex", "pxex"}))
    return SymbolFont::tex_extension;
  if (contains_any(name, {"CMSY", "CMBSY", "MathSymbols"})) return SymbolFont::tex_symbols;
  if (contains(name, "AdvP4C4E74") || (contains(name, "Maths") && contains(name, "Symbols"))) {
    return SymbolFont::publishers_symbols;
  }
  if (name.starts_with("Symbol")) return SymbolFont::adobe;
  const bool first_wingdings = contains(name, "Wingdings") && !contains_any(name, {"2", "3"});
  return first_wingdings ? SymbolFont::wingdings : SymbolFont::none;
}

char32_t symbol_character(SymbolFont font, char32_t code, float width_em) {
  switch (font) {
    case SymbolFont::tex_extension:
      return fits(tex_extension_widths, code, width_em) ? look_up(tex_extension, code) : 0;
    case SymbolFont::tex_symbols:
      return fits(tex_symbols_widths, code, width_em) ? look_up(tex_symbols, code) : 0;
    case SymbolFont::adobe:
      return look_up(adobe_symbol, code);
    case SymbolFont::wingdings:
      return look_up(wingdings, code);
    default:
      return 0;
  }
}

char32_t publishers_character(char32_t mapped) {
  constexpr std::u32string_view claimed = U"¼þðÞ½fgjkhi0";
  constexpr std::u32string_view shown = U"=+()[{}|‖⟨⟩′";
  const size_t index = claimed.find(mapped);
  return index == claimed.npos ? mapped : shown[index];
}

char32_t tex_text_character(char32_t code) {
  // The ligatures of OT1 from 11, then the quotes, dashes and ligatures of T1.
  constexpr std::u32string_view characters = U"           ﬀﬁﬂﬃﬄ“”„«»–—  ı ﬀﬁﬂﬃﬄ";
  return look_up(characters, code);
}

}  // namespace octavo::parsing
