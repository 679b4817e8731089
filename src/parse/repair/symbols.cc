#include "parse/repair/symbols.h"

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

}  // namespace

std::u32string_view symbol_encoding(std::string_view font_name) {
  const auto has = [&](std::string_view part) { return font_name.find(part) != font_name.npos; };
  if (has("CMEX") || has("MathExtension") || has("txex") || has("pxex")) return tex_extension;
  if (has("CMSY") || has("CMBSY") || has("MathSymbols")) return tex_symbols;
  if (font_name.starts_with("Symbol")) return adobe_symbol;
  if (has("Wingdings") && !has("2") && !has("3")) return wingdings;
  return {};
}

char32_t tex_text_character(char32_t code) {
  // The ligatures of OT1 from 11, then the quotes, dashes and ligatures of T1.
  constexpr std::u32string_view characters = U"           ﬀﬁﬂﬃﬄ“”„«»–—  ı ﬀﬁﬂﬃﬄ";
  return code < characters.size() && characters[code] != ' ' ? characters[code] : 0;
}

}  // namespace octavo::parsing
