#include "parse/page_selection.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "base/error.h"

namespace octavo::parsing {
namespace {

constexpr int to_the_end = std::numeric_limits<int>::max();

// `absent` for blank text, and 0 for text that is not a number.
int page_number(std::string_view text, int absent) {
  const size_t first = text.find_first_not_of(' ');
  if (first == std::string_view::npos) return absent;
  const char* const end = text.data() + text.find_last_not_of(' ') + 1;
  int number = 0;
  return std::from_chars(text.data() + first, end, number).ptr == end ? number : 0;
}

}  // namespace

PageSelection::PageSelection(std::string_view text) {
  if (text.empty()) ranges_.push_back({1, to_the_end});
  for (size_t begin = 0; !text.empty() && begin <= text.size();) {
    const std::string_view item = text.substr(begin, text.find(',', begin) - begin);
    begin += item.size() + 1;
    const size_t dash = item.find('-');
    const int first = page_number(item.substr(0, dash), 0);
    const int last =
        dash == std::string_view::npos ? first : page_number(item.substr(dash + 1), to_the_end);
    if (first < 1 || last < first) {
      throw Error{Code::invalid_argument, concat("\"", text, "\" is not a list of pages"),
                  "count from 1 and write it like 1-3,7,10-"};
    }
    ranges_.push_back({first, last});
    highest_named_ = std::max(highest_named_, last == to_the_end ? first : last);
  }
  std::ranges::sort(ranges_, {}, &Range::first);
}

std::vector<int> PageSelection::numbers(int page_count) const {
  std::vector<int> numbers;
  for (const Range& range : ranges_) {
    const int first = std::max(range.first, numbers.empty() ? 1 : numbers.back() + 1);
    for (int page = first; page <= std::min(range.last, page_count); ++page) {
      numbers.push_back(page);
    }
  }
  return numbers;
}

}  // namespace octavo::parsing
