#include <unicode/unorm2.h>

#include <unordered_map>

#include "base/error.h"
#include "parse/basics/characters.h"
#include "parse/basics/strings.h"
#include "parse/layout/latex.h"

namespace octavo::parsing {
namespace {

// Each character is followed by the name of its command.
constexpr std::string_view commands =
    "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa "
    "λlambda μmu µmu νnu ξxi πpi ϖvarpi ρrho ϱvarrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi "
    "χchi ψpsi ωomega ΓGamma ΔDelta ∆Delta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi "
    "\u03A9Omega \u2126Omega ∑sum ∏prod ∐coprod ∫int ∬iint ∮oint ⋃bigcup ⋂bigcap ⨁bigoplus "
    "⨂bigotimes √surd ∂partial ∇nabla ∞infty ±pm ∓mp ×times ÷div ·cdot ⋅cdot ∘circ ◦circ •bullet "
    "∗ast *ast ⋆star ⊕oplus ⊖ominus ⊗otimes ⊙odot ∩cap ∪cup ⊔sqcup ∧wedge ∨vee ¬neg ∖setminus "
    "≤leq ≥geq ⩽leqslant ⩾geqslant ≠neq ≈approx ∼sim ~sim ≃simeq ≅cong ≡equiv ∝propto ≪ll ≫gg "
    "≲lesssim ≳gtrsim ≺prec ≻succ ⪯preceq ⪰succeq ≜triangleq ∈in ∉notin ∋ni ⊂subset ⊃supset "
    "⊆subseteq ⊇supseteq ∅emptyset ∀forall ∃exists ⊥perp ⊤top ⊢vdash ⊨models ∥| ‖| ∣mid →to "
    "←leftarrow ↔leftrightarrow ⇒Rightarrow ⇐Leftarrow ⇔Leftrightarrow ↦mapsto ↑uparrow "
    "↓downarrow ⟶longrightarrow ⟨langle ⟩rangle 〈langle 〉rangle ⌊lfloor ⌋rfloor ⌈lceil ⌉rceil "
    "′prime …ldots ⋯cdots ⋮vdots ⋱ddots ℓell ℏhbar ℘wp ℜRe ℑIm ℵaleph †dagger ‡ddagger ∠angle "
    "△triangle □square {{ }} %% ## __ \\backslash ^wedge `prime $textdollar &And "
    "\u0300grave \u0301acute \u0302hat \u0303tilde \u0304bar \u0306breve \u0307dot \u0308ddot "
    "\u030Ccheck \u20D7vec ";

// Empty for a character that has none.
std::string_view command_name(char32_t code) {
  static const auto names = [] {
    std::unordered_map<char32_t, std::string_view> table;
    for (std::string_view rest = commands; !rest.empty(); rest.remove_prefix(rest.find(' ') + 1)) {
      const char32_t character = take_first(rest);
      table.emplace(character, rest.substr(0, rest.find(' ')));
    }
    return table;
  }();
  const auto found = names.find(code);
  return found == names.end() ? std::string_view() : found->second;
}

// A letter of a mathematical alphabet as its plain letter; an accented one as letter and accent.
std::pair<char32_t, char32_t> decomposed(char32_t code) {
  UErrorCode status = U_ZERO_ERROR;
  const UNormalizer2* normalizer = unorm2_getNFKDInstance(&status);
  if (code < 0x80 || U_FAILURE(status)) return {code, 0};
  UChar parts[2];
  const int length = unorm2_getRawDecomposition(normalizer, code, parts, 2, &status);
  if (U_FAILURE(status) || length < 1 || U16_IS_SURROGATE(parts[0]) || !is_letter(parts[0])) {
    return {code, 0};
  }
  if (length == 1) return {parts[0], 0};
  if (!is_mark(parts[1]) || command_name(parts[1]).empty()) return {code, 0};
  return {parts[0], parts[1]};
}

std::string_view alphabet_of(const Symbol& symbol, char32_t letter) {
  const char32_t code = symbol.code;
  const auto in = [code](char32_t first, char32_t last) { return code >= first && code <= last; };
  if (letter >= 0x80 || !is_letter(letter)) return "";
  if (is_one_of(code, U"ℂℍℕℙℚℝℤ") || in(0x1D538, 0x1D56B)) return "mathbb";
  if (is_one_of(code, U"ℬℰℱℋℐℒℳℛ") || in(0x1D49C, 0x1D503)) return "mathcal";
  if (symbol.face->bold || in(0x1D400, 0x1D433)) return "mathbf";
  return is_upper(letter) ? symbol.face->alphabet : "";
}

std::string command(std::string_view name, std::string_view argument) {
  return concat("\\", name, "{", argument, "}");
}

}  // namespace

std::string symbol_latex(const Symbol& symbol) {
  if (is_one_of(symbol.code, U"−–")) return "-";
  if (symbol.code == '<') return "< ";
  const bool named = !command_name(symbol.code).empty();
  const auto [letter, accent] = named ? std::pair(symbol.code, U'\0') : decomposed(symbol.code);
  std::string latex;
  if (const std::string_view name = command_name(letter); !name.empty()) {
    latex = concat("\\", name);
  } else {
    append_utf8(latex, letter);
  }
  if (const std::string_view name = alphabet_of(symbol, letter); !name.empty()) {
    latex = command(name, latex);
  }
  return accent == 0 ? latex : command(command_name(accent), latex);
}

bool is_function_name(std::string_view word) {
  static constexpr std::string_view names[] = {
      "sin",    "cos",    "tan", "cot", "sec", "csc", "sinh", "cosh",   "tanh",  "arcsin",
      "arccos", "arctan", "exp", "log", "ln",  "lim", "max",  "min",    "sup",   "inf",
      "det",    "dim",    "ker", "deg", "gcd", "arg", "Pr",   "limsup", "liminf"};
  return is_among(word, names);
}

}  // namespace octavo::parsing
