#include "parse/layout/bidi.h"

#include <unicode/ubidi.h>

#include <string>

#include "base/error.h"
#include "parse/basics/characters.h"

namespace octavo::parsing {
namespace {

// One UTF-16 unit of the same direction, so that ICU's indices are ours.
char16_t stand_in(char32_t code) {
  if (code <= 0xFFFF && u_charDirection(code) != U_BLOCK_SEPARATOR) return code;
  return is_right_to_left(code) ? u'א' : is_letter(code) ? u'a' : u'*';
}

std::vector<int32_t> reading_order(const std::u16string& shown, bool right_to_left) {
  std::vector<int32_t> order(shown.size());
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUBiDiPointer bidi(ubidi_open());
  // Reordering undoes itself, so the usual algorithm also leads from shown to read.
  ubidi_setPara(bidi.getAlias(), shown.data(), static_cast<int32_t>(shown.size()),
                right_to_left ? UBIDI_RTL : UBIDI_LTR, nullptr, &status);
  ubidi_getVisualMap(bidi.getAlias(), order.data(), &status);
  if (U_FAILURE(status)) {
    throw Error{Code::unsupported, concat("ICU cannot reorder a line: ", u_errorName(status))};
  }
  return order;
}

}  // namespace

void to_reading_order(std::vector<Letter>& letters, bool right_to_left) {
  std::u16string bases;
  std::vector<size_t> starts;  // Of each base with its marks.
  for (size_t index = 0; index < letters.size(); ++index) {
    if (index > 0 && is_mark(letters[index].code)) continue;
    bases += stand_in(letters[index].code);
    starts.push_back(index);
  }
  starts.push_back(letters.size());
  std::vector<Letter> read;
  read.reserve(letters.size());
  for (const int32_t base : reading_order(bases, right_to_left)) {
    read.insert(read.end(), letters.begin() + starts[base], letters.begin() + starts[base + 1]);
  }
  letters = std::move(read);
}

}  // namespace octavo::parsing
