#include "parse/page_selection.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <string>

#include "base/error.h"

namespace octavo::parsing {
namespace {

constexpr int to_the_end = std::numeric_limits<int>::max();

// `absent` for empty text, and 0 for text that is not a number.
int page_number(std::string_view text, int absent) {
  if (text.empty()) return absent;
  int number = 0;
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return stop == text.data() + text.size() ? number : 0;
}

// "1 – 3; 7 9," becomes "1-3", "7" and "9".
std::vector<std::string> items_of(std::string_view text) {
  std::vector<std::string> items;
  bool after_space = false;
  bool after_comma = true;
  while (!text.empty()) {
    const bool long_dash = text.starts_with("–") || text.starts_with("—");
    const char c = long_dash ? '-' : text[0];
    text.remove_prefix(long_dash ? 3 : 1);
    if (c == ',' || c == ';') {
      after_comma = true;
    } else if (std::isspace(static_cast<unsigned char>(c))) {
      after_space = true;
    } else {
      if (after_comma || (after_space && c != '-' && items.back().back() != '-')) {
        items.emplace_back();
      }
      items.back() += c;
      after_space = after_comma = false;
    }
  }
  return items;
}

}  // namespace

PageSelection::PageSelection(std::string_view text) {
  const auto refuse = [&] {
    throw Error{Code::invalid_argument, concat("\"", text, "\" is not a list of pages"),
                "count from 1 and write it like 1-3,7,10-"};
  };
  if (text.empty()) ranges_.push_back({1, to_the_end});
  for (const std::string_view item : items_of(text)) {
    const size_t dash = item.find('-');
    const int first = page_number(item.substr(0, dash), 0);
    const int last =
        dash == std::string_view::npos ? first : page_number(item.substr(dash + 1), to_the_end);
    if (first < 1 || last < first) refuse();
    ranges_.push_back({first, last});
    highest_named_ = std::max(highest_named_, dash + 1 == item.size() ? first : last);
  }
  if (ranges_.empty()) refuse();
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
