#include "parse/worker/fonts.h"

#include <algorithm>
#include <initializer_list>

namespace octavo::parsing {
namespace {

constexpr int italic_flag = 1 << 6;
constexpr int force_bold_flag = 1 << 18;
constexpr int least_bold_weight = 600;

using Words = std::initializer_list<std::string_view>;

bool has_any(std::string_view name, Words words) {
  return std::ranges::any_of(words, [&](auto word) { return name.find(word) != name.npos; });
}

bool starts_with_any(std::string_view name, Words words) {
  return std::ranges::any_of(words, [&](auto word) { return name.starts_with(word); });
}

bool ends_with_any(std::string_view name, Words words) {
  return std::ranges::any_of(words, [&](auto word) { return name.ends_with(word); });
}

// TeX's families abbreviate the style: CMBX10, SFTI1000, LinLibertineTB.
bool named_bold(std::string_view name) {
  return has_any(name,
                 {"bold", "black", "heavy", "demi", "-medi-", "l-medi", "-bd", "-blk", "semib"}) ||
         starts_with_any(name,
                         {"cmbx", "cmb1", "cmssbx", "cmmib", "sfbx", "sfbi", "sfsx", "ecbx"}) ||
         ends_with_any(name, {".b", ".bi", "-b", "-bi", "tb", "tbi", "-w6", "-w7", "-w8", "-sb"});
}

bool named_regular(std::string_view name) {
  return has_any(name, {"regu", "roman", "light", "book", "thin", "arial", "helvetica", "calibri"});
}

bool named_italic(std::string_view name) {
  return has_any(name, {"ital", "obli", "slant", "kursiv"}) ||
         starts_with_any(name, {"cmti", "cmsl", "cmbxti", "cmssi", "sfti", "sfbi", "ecti"}) ||
         ends_with_any(name, {"-it", "boldit", "lightit", ".i", ".bi", "-i", "-bi"});
}

bool named_monospace(std::string_view name) {
  return (has_any(name, {"mono", "courier", "consol", "menlo", "monaco", "typewriter", "nimbusmon",
                         "sourcecode", "firacode", "cascadia", "lettergothic", "cursor"}) &&
          !has_any(name, {"monotype"})) ||
         starts_with_any(name, {"cmtt", "cmsltt", "cmitt", "sftt", "ectt", "txtt", "t1xtt"});
}

}  // namespace

Font describe_font(std::string_view base_name, int flags, int weight) {
  if (base_name.size() > 7 && base_name[6] == '+') base_name.remove_prefix(7);
  std::string name{base_name};
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  flags = std::max(flags, 0);
  // Writers often get the stem width wrong, so it counts only where the name is silent.
  const bool heavy = (flags & force_bold_flag) != 0 || weight >= least_bold_weight;
  return {.name = std::string{base_name},
          .bold = named_bold(name) || (heavy && !named_regular(name)),
          .italic = named_italic(name) || (flags & italic_flag) != 0,
          .monospace = named_monospace(name)};
}

}  // namespace octavo::parsing
