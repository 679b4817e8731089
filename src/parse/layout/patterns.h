// What the wording of a line says about its role.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace octavo::parsing {

struct ListMarker {
  enum class Kind : uint8_t { none, bullet, dash, number, letter, citation };
  Kind kind = Kind::none;
  uint32_t bytes = 0;

  explicit operator bool() const { return kind != Kind::none; }
};

// "•", "-", "3.", "(b)", "iv)" or "[12]", with text after it.
ListMarker list_marker(std::string_view text);

struct SectionNumber {
  enum class Kind : uint8_t { none, arabic, roman, letter, named };
  Kind kind = Kind::none;
  int depth = 0;       // 2 for "3.1" and for "A.1".
  uint32_t bytes = 0;  // With the space after it.

  explicit operator bool() const { return kind != Kind::none; }
};

// "2", "3.1.", "IV.", "B.", "A.2", "Chapter 7" or "第三章".
SectionNumber section_number(std::string_view text);

struct CaptionLabel {
  enum class Kind : uint8_t { none, figure, table };
  Kind kind = Kind::none;
  bool set_off = false;  // Not the subject of a sentence, as in "Table 2 shows".

  explicit operator bool() const { return kind != Kind::none; }
};

// "Figure 3", "Fig. 2.1", "TABLE IV" and their like in several languages.
CaptionLabel caption_label(std::string_view text);

// Up to four digits, or a Roman numeral in one case.
std::optional<int> parse_numeral(std::string_view word);

// "12", "xiv", "- 3 -", "Page 2 of 9", "4/7".
bool is_page_number(std::string_view text);

// "(3)", "(2.14b)", "(A.1)" at the end.
bool ends_with_equation_number(std::string_view text);

// A row of dots and then a page number.
bool ends_with_leader(std::string_view text);

// A full stop or its like, perhaps followed by quotes, brackets or a note's number.
bool ends_sentence(std::string_view text);

// "Abstract", "References", "Acknowledgements" and other titles that need no number.
bool is_standard_section(std::string_view text);

// "Source: ...", "Notes: ..." or "Keywords: ...".
bool is_note(std::string_view text);

// The letters and digits of `text` in lower case: what two spellings of a title share.
std::string comparable(std::string_view text);

}  // namespace octavo::parsing
