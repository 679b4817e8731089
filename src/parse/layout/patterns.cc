#include "parse/layout/patterns.h"

#include <algorithm>

#include "parse/basics/characters.h"
#include "parse/basics/strings.h"

namespace octavo::parsing {
namespace {

constexpr size_t max_label_bytes = 32;
constexpr size_t max_taken_bytes = 2 * max_label_bytes;

bool skip(std::string_view& text, std::u32string_view set) {
  std::string_view rest = text;
  if (!is_one_of(take_first(rest), set)) return false;
  text = rest;
  return true;
}

// It stops early in what is too long for any label, since one line may be asked about many times.
template <class Test>
std::string_view take_while(std::string_view& text, Test test) {
  const std::string_view whole = text;
  for (std::string_view rest = text; !rest.empty() && test(take_first(rest));) {
    text = rest;
    if (whole.size() - text.size() >= max_taken_bytes) break;
  }
  return whole.substr(0, whole.size() - text.size());
}

std::optional<int> parse_roman(std::string_view word) {
  static constexpr std::pair<std::string_view, int> parts[] = {{"c", 100}, {"xc", 90}, {"l", 50},
                                                               {"xl", 40}, {"x", 10},  {"ix", 9},
                                                               {"v", 5},   {"iv", 4},  {"i", 1}};
  if (word.empty() || word.size() > 7) return std::nullopt;
  if (!std::ranges::all_of(word, [](char c) { return is_one_of(c, U"ivxlc"); }) &&
      !std::ranges::all_of(word, [](char c) { return is_one_of(c, U"IVXLC"); })) {
    return std::nullopt;
  }
  const std::string lower = comparable(word);
  std::string_view rest = lower;
  int value = 0;
  for (const auto& [letters, worth] : parts) {
    for (; rest.starts_with(letters); rest.remove_prefix(letters.size())) value += worth;
  }
  return rest.empty() ? std::optional(value) : std::nullopt;
}

bool is_bullet(char32_t c) {
  if (c < 0x80) return false;
  const bool geometric = c >= 0x25A0 && c <= 0x25FF;
  const bool dingbat = c >= 0x2700 && c <= 0x27BF;
  const bool symbol_font = c >= 0xF000 && c <= 0xF0FF;  // Wingdings and Symbol, as Word maps them.
  return geometric || dingbat || symbol_font || is_one_of(c, U"•‣⁃∙・★☆☐☑☒♦❖");
}

bool is_han_numeral(char32_t c) { return is_one_of(c, U"一二三四五六七八九十百"); }

SectionNumber han_section_number(std::string_view text) {
  std::string_view rest = text;
  const bool ordinal = skip(rest, U"第");
  const auto is_numeral = [ordinal](char32_t c) {
    return is_han_numeral(c) || (ordinal && (is_digit(c) || c == ' '));
  };
  if (take_while(rest, is_numeral).empty()) return {};
  const bool section = ordinal && skip(rest, U"节節");
  if (!section && !skip(rest, ordinal ? U"章部编編" : U"、")) return {};
  return {ordinal ? SectionNumber::Kind::named : SectionNumber::Kind::roman, section ? 2 : 1,
          static_cast<uint32_t>(text.size() - rest.size())};
}

}  // namespace

std::optional<int> parse_numeral(std::string_view word) {
  if (word.empty() || word.size() > 4 || !std::ranges::all_of(word, is_digit)) {
    return parse_roman(word);
  }
  int value = 0;
  for (const char digit : word) value = value * 10 + (digit - '0');
  return value;
}

ListMarker list_marker(std::string_view text) {
  using Kind = ListMarker::Kind;
  std::string_view rest = text;
  const auto marker = [&](Kind kind) {
    return rest.empty() ? ListMarker{} : ListMarker{kind, uint32_t(text.size() - rest.size())};
  };
  const char32_t first = take_first(rest);
  if (is_bullet(first)) return marker(Kind::bullet);
  if (first >= U'①' && first <= U'⑳') return marker(Kind::number);
  if (is_one_of(first, U"-–—*∗·") && rest.starts_with(' ')) return marker(Kind::dash);
  if (first == '[') {
    const size_t digits = take_while(rest, is_digit).size();
    return digits >= 1 && digits <= 3 && skip(rest, U"]") && rest.starts_with(' ')
               ? marker(Kind::citation)
               : ListMarker{};
  }
  rest = text;
  const bool opened = skip(rest, U"(（");
  const std::string_view label =
      take_while(rest, [](char32_t c) { return is_digit(c) || (c < 0x80 && is_letter(c)); });
  if (label.empty() || !skip(rest, opened ? U")）" : U".)）、．")) return {};
  if (!rest.starts_with(' ') && !is_unspaced(first_character(rest))) return {};
  if (is_digit(label[0]))
    return label.size() <= 3 && parse_numeral(label) ? marker(Kind::number) : ListMarker{};
  return label.size() == 1 || parse_roman(label) ? marker(Kind::letter) : ListMarker{};
}

SectionNumber section_number(std::string_view text) {
  using Kind = SectionNumber::Kind;
  static constexpr std::string_view names[] = {
      "chapter", "part",   "appendix", "section", "annex",    "article",  "unit", "chapitre",
      "partie",  "annexe", "kapitel",  "anhang",  "capítulo", "capitolo", "глава"};
  if (const SectionNumber han = han_section_number(text)) return han;
  std::string_view rest = text;
  std::string_view head = take_while(rest, is_letter);
  Kind kind = Kind::arabic;
  if (head.size() > 3 && head.size() < max_label_bytes && is_among(comparable(head), names)) {
    if (!skip(rest, U" ")) return {};
    kind = Kind::named;
    head = take_while(rest, is_letter);
  }
  if (head.empty()) {
    skip(rest, U"§") && skip(rest, U" ");
    const size_t digits = take_while(rest, is_digit).size();
    if (digits == 0 || digits > 2) return {};
  } else if (!is_upper(head[0]) || (head.size() > 1 && !parse_roman(head))) {
    return {};
  } else if (kind != Kind::named) {
    kind = head.size() > 1 || is_one_of(head[0], U"IVX") ? Kind::roman : Kind::letter;
  }
  int depth = 1;
  for (; rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]); ++depth) {
    rest.remove_prefix(1);
    if (take_while(rest, is_digit).size() > 2) return {};
  }
  const bool closed = skip(rest, kind == Kind::named ? U".:" : U".)、");
  const bool spaced = skip(rest, U" ");
  if (kind == Kind::named ? !spaced && !rest.empty()
                          : rest.empty() || (!spaced && !is_unspaced(first_character(rest)))) {
    return {};
  }
  if (!head.empty() && kind != Kind::named && depth == 1 && !closed && head.size() == 1) return {};
  if (depth > 1 && kind != Kind::named) kind = Kind::arabic;
  return {kind, depth, static_cast<uint32_t>(text.size() - rest.size())};
}

CaptionLabel caption_label(std::string_view text) {
  static constexpr std::string_view figures[] = {
      "figure",    "fig",   "chart",   "diagram", "graph",  "exhibit", "illustration",
      "plate",     "photo", "map",     "image",   "scheme", "figura",  "abb",
      "abbildung", "рис",   "рисунок", "图",      "図",     "圖",      "그림"};
  static constexpr std::string_view tables[] = {"table",   "tab",    "tableau", "tabelle",
                                                "tabla",   "tabela", "tabella", "cuadro",
                                                "таблица", "表",     "표"};
  std::string_view rest = text;
  skip(rest, U"[<");
  const std::string_view word = take_while(rest, is_letter);
  if (word.size() > max_label_bytes || is_lower(first_character(word))) return {};
  const std::string name = comparable(word);
  const bool figure = is_among(name, figures);
  if (!figure && !is_among(name, tables)) return {};
  const auto kind = figure ? CaptionLabel::Kind::figure : CaptionLabel::Kind::table;
  if (rest.starts_with(": ")) return {kind, true};
  skip(rest, U".");
  skip(rest, U" ");
  std::string_view number = take_while(rest, [](char32_t c) {
    return is_digit(c) || (c < 0x80 && is_letter(c)) || c == '.' || c == '-';
  });
  const bool closed = number.ends_with('.');
  if (closed) number.remove_suffix(1);
  if (!std::ranges::any_of(number, is_digit) && !parse_roman(number) &&
      !(number.size() == 1 && is_upper(number[0]))) {
    return {};
  }
  skip(rest, U" ");
  const char32_t next = first_character(rest);
  return {kind, closed || (!is_lower(next) && !is_one_of(next, U",;()"))};
}

bool is_page_number(std::string_view text) {
  static constexpr std::string_view fillers[] = {"page", "p",      "pg", "of",  "seite",
                                                 "von",  "página", "de", "sur", "pagina",
                                                 "第",   "页",     "共", "頁"};
  if (text.size() > max_label_bytes) return false;
  int numerals = 0;
  while (!text.empty()) {
    if (skip(text, U" -–—|/.[]·•")) continue;
    std::string_view word = take_while(text, [](char32_t c) { return u_isdigit(c) != 0; });
    if (!word.empty()) {
      numerals += word.size() <= 4 || !is_digit(word[0]) ? 1 : 3;
      continue;
    }
    word = take_while(text, is_letter);
    if (parse_roman(word)) {
      ++numerals;
    } else if (!is_among(comparable(word), fillers)) {
      return false;
    }
  }
  return numerals == 1 || numerals == 2;
}

bool ends_with_equation_number(std::string_view text) {
  const std::string_view word = last_word(text);
  return word.size() >= 3 && word.size() <= 9 && word.front() == '(' && word.back() == ')' &&
         std::ranges::any_of(word, is_digit) && std::ranges::count_if(word, is_lower) <= 1 &&
         word.find(',') == word.npos;
}

bool ends_with_leader(std::string_view text) {
  const size_t before_number = text.find_last_not_of("0123456789ivxlcIVXLC-");
  if (before_number == text.npos || before_number + 1 == text.size()) return false;
  text = text.substr(0, before_number + 1);
  int dots = 0;
  for (char32_t c = take_last(text); is_one_of(c, U" .·…_"); c = take_last(text)) {
    dots += c == U'…' ? 3 : c != ' ';
  }
  return dots >= 4;
}

bool ends_sentence(std::string_view text) {
  char32_t last = take_last(text);
  if (is_digit(last)) {
    while (is_digit(last)) last = take_last(text);
    if (is_digit(last_character(text))) return false;  // A decimal.
  }
  while (is_one_of(last, U"\"'”’»)]」』）")) last = take_last(text);
  return is_one_of(last, U".!?。！？؟।");
}

bool is_standard_section(std::string_view text) {
  static constexpr std::string_view titles[] = {"abstract",
                                                "introduction",
                                                "conclusion",
                                                "conclusions",
                                                "references",
                                                "bibliography",
                                                "acknowledgment",
                                                "acknowledgments",
                                                "acknowledgement",
                                                "acknowledgements",
                                                "appendix",
                                                "appendices",
                                                "contents",
                                                "tableofcontents",
                                                "preface",
                                                "résumé",
                                                "resumen",
                                                "zusammenfassung",
                                                "摘要",
                                                "参考文献",
                                                "目录",
                                                "目次"};
  return text.size() <= max_label_bytes && is_among(comparable(text), titles);
}

bool is_note(std::string_view text) {
  const std::string word = comparable(first_word(text));
  const bool labelled = first_word(text).ends_with(':') && word.size() + 2 < text.size();
  return labelled && (word == "source" || word == "sources" || word == "note" || word == "notes" ||
                      word == "keywords");
}

std::string comparable(std::string_view text) {
  std::string key;
  while (!text.empty()) {
    const char32_t c = take_first(text);
    if (is_letter(c) || is_digit(c)) append_utf8(key, to_lower(c));
  }
  return key;
}

}  // namespace octavo::parsing
