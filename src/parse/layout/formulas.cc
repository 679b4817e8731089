#include "parse/layout/formulas.h"

#include "parse/basics/characters.h"
#include "parse/layout/latex.h"
#include "parse/layout/patterns.h"
#include "parse/layout/text.h"

namespace octavo::parsing {
namespace {

std::vector<Symbol> symbols_of(const Sheet& sheet, std::span<const Word> words) {
  std::vector<Symbol> symbols;
  for (const Word& word : words) {
    for (const Glyph& glyph : sheet.glyphs(word)) {
      const Box box = sheet.from_page(glyph.box);
      symbols.push_back(
          {glyph.code, box.x0, box.x1, word.baseline, glyph.size, &sheet.typefaces[glyph.font]});
    }
  }
  return symbols;
}

// What a glyph in running text says about being part of a formula.
enum class Part : uint8_t { never, possibly, surely };

class InlineFinder {
 public:
  InlineFinder(const Sheet& sheet, const Line& line)
      : line_(line), symbols_(symbols_of(sheet, line.words)) {
    for (std::string_view rest = line.text; !rest.empty();) {
      const auto begin = static_cast<uint32_t>(line.text.size() - rest.size());
      if (take_first(rest) != ' ')
        bytes_.push_back({begin, static_cast<uint32_t>(line.text.size() - rest.size())});
    }
    has_italic_prose_ = std::ranges::any_of(line.words, [&sheet](const Word& word) {
      const auto is_italic = [&](const Glyph& glyph) {
        return sheet.typefaces[glyph.font].italic && is_lower(glyph.code);
      };
      return word.length() >= 4 && std::ranges::all_of(sheet.glyphs(word).first(4), is_italic);
    });
    for (size_t at = 0; at < symbols_.size(); at = parts_.size()) classify_from(at);
  }

  std::vector<Span> find(const Sheet& sheet) const {
    std::vector<Span> spans;
    for (size_t next = 0; next < symbols_.size();) {
      size_t begin = next++;
      if (parts_[begin] == Part::never) continue;
      while (next < symbols_.size() && parts_[next] != Part::never && is_bound(next)) ++next;
      size_t end = next;
      trim(begin, end);
      if (!needs_latex(begin, end)) continue;
      std::string latex = to_latex(sheet, std::span(symbols_).subspan(begin, end - begin));
      if (latex.empty()) continue;
      spans.push_back(
          {.begin = bytes_[begin].begin, .end = bytes_[end - 1].end, .latex = std::move(latex)});
    }
    return spans;
  }

 private:
  bool is_spaced(size_t at) const { return bytes_[at].begin != bytes_[at - 1].end; }
  bool is_script(size_t at) const {
    const Symbol& symbol = symbols_[at];
    return symbol.size < 0.87F * line_.style.size &&
           std::abs(symbol.baseline - line_.baseline) > 0.1F * symbol.size;
  }
  bool is_text_letter(size_t at) const {
    const Symbol& symbol = symbols_[at];
    return is_letter(symbol.code) && !symbol.face->math && !is_mathematical(symbol.code) &&
           !is_script(at) && !(symbol.code >= U'Α' && symbol.code <= U'Ω') &&
           symbol.code != U'\u2126';
  }

  // Classifies one symbol, or one word of the text's own letters.
  void classify_from(size_t at) {
    const Symbol& symbol = symbols_[at];
    if (is_text_letter(at)) {
      std::string word;
      size_t end = at;
      for (; end < symbols_.size() && is_text_letter(end) && (end == at || !is_spaced(end));
           ++end) {
        append_utf8(word, symbols_[end].code);
      }
      const bool slanted =
          symbol.face->italic && (has_italic_prose_ ? end == at + 1 && word != "a" : end <= at + 3);
      const bool variable = !symbol.face->monospace &&
                            (slanted || (end == at + 1 && symbol.face->bold != line_.style.bold));
      parts_.resize(end, variable || is_function_name(word) ? Part::possibly : Part::never);
    } else if (symbol.face->monospace || is_one_of(symbol.code, U"•†‡§¶\uFFFD")) {
      parts_.push_back(Part::never);
    } else if (symbol.face->math || symbol.code >= 0x1D400) {
      parts_.push_back(is_one_of(symbol.code, U"∗⋆·,.") ? Part::possibly : Part::surely);
    } else {
      const bool shared = is_digit(symbol.code) || is_letter(symbol.code) || is_mark(symbol.code) ||
                          is_script(at) || is_mathematical(symbol.code) ||
                          is_one_of(symbol.code, U"()[]/!:;.");
      parts_.push_back(shared ? Part::possibly : Part::never);
    }
  }

  // Whether the symbol belongs with the one before it. In a formula, spaces stand around operators.
  bool is_bound(size_t at) const {
    const Symbol& before = symbols_[at - 1];
    if (is_script(at))
      return is_script(at - 1) || !is_one_of(before.code, U".,:;");  // Or a note's mark.
    if (!is_spaced(at)) return true;
    const Symbol& symbol = symbols_[at];
    const auto is_operator = [](const Symbol& side) {
      return !is_letter(side.code) && (side.face->math || is_mathematical(side.code));
    };
    if (before.code == '.' && !before.face->math) return false;
    return is_operator(before) || is_operator(symbol) || before.code == ':' || symbol.code == ':' ||
           symbol.x0 - before.x1 < 0.2F * symbol.size;
  }

  // Takes off the punctuation and brackets that belong to the sentence.
  void trim(size_t& begin, size_t& end) const {
    int unclosed = 0;
    for (size_t at = begin; at < end; ++at) {
      unclosed += is_one_of(symbols_[at].code, U"([") - is_one_of(symbols_[at].code, U")]");
    }
    for (; begin < end; --end) {
      const char32_t code = symbols_[end - 1].code;
      if (unclosed < 0 && is_one_of(code, U")]")) {
        ++unclosed;
      } else if (!is_one_of(code, U".,:;")) {
        break;
      }
    }
    for (; begin < end; ++begin) {
      const char32_t code = symbols_[begin].code;
      if (unclosed > 0 && is_one_of(code, U"([")) {
        --unclosed;
      } else if (!is_one_of(code, U".,:;!")) {
        break;
      }
    }
  }

  // A lone Latin letter reads as well without, and a note's mark is no formula.
  bool needs_latex(size_t begin, size_t end) const {
    if (end == begin || (end == begin + 1 && symbols_[begin].code < 0x80)) return false;
    bool sure = false;
    bool level = false;
    for (size_t at = begin; at < end; ++at) {
      sure |= parts_[at] == Part::surely;
      level |= !is_script(at);
    }
    return sure && level;
  }

  const Line& line_;
  std::vector<Symbol> symbols_;
  std::vector<ByteRange> bytes_;  // Of each symbol in the line's text.
  std::vector<Part> parts_;
  bool has_italic_prose_ = false;  // If not, a few italic letters are variables.
};

// `spans` give way to `formulas`. Both are ordered and disjoint, as is the result.
std::vector<Span> overlay(std::vector<Span> spans, std::vector<Span> formulas,
                          std::string_view text) {
  std::vector<Span> merged;
  auto span = spans.begin();
  const auto add_until = [&](uint32_t end) {
    for (; span != spans.end() && span->begin < end; ++span) {
      Span& piece = merged.emplace_back(*span);
      if (span->end <= end) continue;
      piece.end = end - (text[end - 1] == ' ');
      break;
    }
  };
  for (Span& formula : formulas) {
    add_until(formula.begin);
    while (span != spans.end() && span->end <= formula.end) ++span;
    if (span != spans.end() && span->begin < formula.end)
      span->begin = formula.end + (text[formula.end] == ' ');
    merged.push_back(std::move(formula));
  }
  add_until(text.size());
  return merged;
}

bool is_equation_number(const Sheet& sheet, const Line& line, const Word& word) {
  const bool first =
      &word == &line.words.front() && (line.words.size() == 1 || line.first_gap > word.size);
  const bool last = &word == &line.words.back() && line.last_gap > word.size;
  return (first || last) && ends_with_equation_number(spell_word(sheet, word));
}

}  // namespace

void mark_inline_formulas(const Sheet& sheet, Line& line) {
  line.spans = overlay(std::move(line.spans), InlineFinder(sheet, line).find(sheet), line.text);
}

void read_formula(const Sheet& sheet, std::span<const Line> lines, Block& block) {
  std::vector<std::pair<Word, bool>> words;  // With whether it is an equation's number.
  for (const Line& line : lines) {
    for (const Word& word : line.words)
      words.emplace_back(word, is_equation_number(sheet, line, word));
  }
  // Equation editors draw one line in any order: all its letters, then all its signs.
  if (lines.size() > 1)
    std::ranges::sort(words, {}, [](const auto& entry) { return entry.first.begin; });
  for (auto next = words.begin(); next != words.end();) {
    const bool number = next->second;
    std::vector<Word> piece;
    for (; next != words.end() && next->second == number; ++next) piece.push_back(next->first);
    std::string latex = number ? "" : to_latex(sheet, symbols_of(sheet, piece));
    if (!block.text.empty()) block.text += ' ';
    const auto begin = static_cast<uint32_t>(block.text.size());
    block.text += spell_line(sheet, std::move(piece)).text;
    if (latex.empty()) continue;
    block.spans.push_back({.begin = begin,
                           .end = static_cast<uint32_t>(block.text.size()),
                           .latex = std::move(latex)});
  }
}

}  // namespace octavo::parsing
