#include "parse/layout/model/wording.h"

#include <algorithm>

#include "parse/basics/characters.h"
#include "parse/basics/strings.h"

namespace octavo::parsing::model {
namespace {

constexpr int min_long_word = 4;

Opening opening_of(char32_t c) {
  if (is_lower(c)) return Opening::lower;
  if (is_letter(c)) return Opening::letter;
  if (is_digit(c)) return Opening::digit;
  return is_one_of(c, U"([\"“‘«（") ? Opening::bracket : Opening::other;
}

Closing closing_of(std::string_view text) {
  const char32_t c = last_character(text);
  if (is_letter(c) || is_mark(c)) return Closing::letter;
  if (is_one_of(c, U"?!？！؟")) return Closing::question;
  if (ends_sentence(text)) return Closing::stop;
  if (is_hyphen(c)) return Closing::hyphen;
  if (is_one_of(c, U",;，；、،")) return Closing::comma;
  if (is_one_of(c, U":：")) return Closing::colon;
  return is_digit(c) ? Closing::digit : Closing::other;
}

void count_word(std::string_view word, bool is_last, Wording& wording) {
  const char32_t first = first_character(word);
  int length = 0;
  int digits = 0;
  int unspaced = 0;
  for (std::string_view rest = word; !rest.empty(); ++length) {
    const char32_t c = take_first(rest);
    if (is_letter(c) || is_mark(c)) {
      ++wording.letters;
      unspaced += is_unspaced(c);
    } else if (is_digit(c)) {
      ++digits;
    } else {
      const bool inner = !is_last || !rest.empty();
      wording.commas += is_one_of(c, U",;，；");
      wording.brackets += is_one_of(c, U"([（");
      wording.inner_colons += inner && is_one_of(c, U":：");
      wording.inner_stops +=
          inner && (c == U'。' || (c == '.' && rest.empty() && length - digits >= min_long_word));
    }
  }
  // A character of a script without spaces says as much as three letters, and two make a word.
  wording.characters += length + 2 * unspaced;
  wording.letters += 2 * unspaced;
  wording.words += std::max(1, unspaced / 2);
  wording.digits += digits;
  wording.has_year |= digits == 4 && contains_any(word, {"19", "20"});
  if (length >= min_long_word && (is_lower(first) || is_upper(first))) {
    ++wording.long_words;
    wording.capitalised += is_upper(first);
  }
}

}  // namespace

void Wording::append(const Wording& next) {
  characters += next.characters;
  letters += next.letters;
  digits += next.digits;
  words += next.words;
  long_words += next.long_words;
  capitalised += next.capitalised;
  commas += next.commas;
  inner_stops += next.inner_stops + (closing == Closing::stop);
  inner_colons += next.inner_colons + (closing == Closing::colon);
  brackets += next.brackets;
  has_year |= next.has_year;
  has_address |= next.has_address;
  standard_section = page_number = false;
  closing = next.closing;
  leader = next.leader;
  closes_with_numeral = next.closes_with_numeral;
}

Wording read_wording(std::string_view text) {
  Wording wording;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view word = first_word(rest);
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
    count_word(word, rest.empty(), wording);
  }
  wording.has_address = contains_any(text, {"@", "://", "www."});
  wording.marker = list_marker(text);
  wording.number = section_number(text);
  std::string_view title = text.substr(std::max(wording.marker.bytes, wording.number.bytes));
  if (title.starts_with(' ')) title.remove_prefix(1);
  wording.opening = opening_of(first_character(title.empty() ? text : title));
  wording.caption = caption_label(text);
  wording.note = is_note(text);
  wording.standard_section = is_standard_section(title);
  wording.page_number = is_page_number(text);
  wording.opens_with_numeral = parse_numeral(first_word(text)).has_value();
  wording.closing = closing_of(text);
  wording.leader = ends_with_leader(text);
  wording.closes_with_numeral = parse_numeral(last_word(text)).has_value();
  return wording;
}

}  // namespace octavo::parsing::model
