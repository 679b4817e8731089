#include "parse/repair/fonts.h"

#include <algorithm>
#include <optional>

#include "parse/basics/strings.h"

namespace octavo::parsing {
namespace {

constexpr int italic_flag = 1 << 6;
constexpr int force_bold_flag = 1 << 18;
constexpr int least_bold_weight = 600;

// TeX's families abbreviate the style: CMBX10, SFTI1000, LinLibertineTB.
bool named_bold(std::string_view name) {
  return contains_any(name, {"bold", "black", "heavy", "demi", "-medi-", "l-medi", "-bd", "-blk",
                             "semib"}) ||
         starts_with_any(name,
                         {"cmbx", "cmb1", "cmssbx", "cmmib", "sfbx", "sfbi", "sfsx", "ecbx"}) ||
         ends_with_any(name, {".b", ".bi", "-b", "-bi", "tb", "tbi", "-w6", "-w7", "-w8", "-sb"});
}

bool named_italic(std::string_view name) {
  return contains_any(name, {"ital", "obli", "slant", "kursiv"}) ||
         starts_with_any(name, {"cmti", "cmsl", "cmbxti", "cmssi", "sfti", "sfbi", "ecti"}) ||
         ends_with_any(name, {"-it", "boldit", "lightit", ".i", ".bi", "-i", "-bi"});
}

bool named_monospace(std::string_view name) {
  return (contains_any(name,
                       {"mono", "courier", "consol", "menlo", "monaco", "typewriter", "nimbusmon",
                        "sourcecode", "firacode", "cascadia", "lettergothic", "cursor"}) &&
          !contains(name, "monotype")) ||
         starts_with_any(name, {"cmtt", "cmsltt", "cmitt", "sftt", "ectt", "txtt", "t1xtt"});
}

// Such as F3, TT1A2t00 or CIDFont+F1.
bool is_made_up(std::string_view name) {
  return name.size() <= 3 || starts_with_any(name, {"cidfont", "mstt", "t1_", "t3", "font"}) ||
         (starts_with_any(name, {"f", "tt", "r"}) && name.find_first_of("0123456789") <= 3);
}

// The style bits in a TrueType or OpenType program's `head` table.
std::optional<uint32_t> style_bits(std::string_view program) {
  constexpr size_t first_record = 12;
  constexpr size_t record_bytes = 16;
  constexpr size_t style_offset = 44;
  const auto number = [&](size_t offset, size_t bytes) {
    uint32_t value = 0;
    for (const unsigned char byte : program.substr(std::min(offset, program.size()), bytes)) {
      value = value << 8 | byte;
    }
    return value;
  };
  if (number(0, 4) != 0x10000 && !starts_with_any(program, {"true", "OTTO"})) return {};
  for (size_t table = 0; table < number(4, 2); ++table) {
    const size_t record = first_record + table * record_bytes;
    if (record + record_bytes > program.size()) break;
    if (program.substr(record, 4) == "head") return number(number(record + 8, 4) + style_offset, 2);
  }
  return {};
}

}  // namespace

Font describe_font(const FontFacts& facts) {
  std::string_view base_name = facts.base_name;
  if (base_name.size() > 7 && base_name[6] == '+') base_name.remove_prefix(7);
  const std::string name = ascii_lower(base_name);
  const int flags = std::max(facts.flags, 0);
  Font font{.name = std::string{base_name},
            .bold = named_bold(name),
            .italic = named_italic(name) || (flags & italic_flag) != 0,
            .monospace = named_monospace(name)};
  if (!is_made_up(name)) return font;
  if (const auto bits = style_bits(facts.program())) {
    font.bold |= (*bits & 1) != 0;
    font.italic |= (*bits & 2) != 0;
  } else {
    font.bold |= (flags & force_bold_flag) != 0 || facts.weight >= least_bold_weight;
  }
  return font;
}

}  // namespace octavo::parsing
