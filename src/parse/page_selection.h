// Which pages to parse, as people type it: "1-3,7,10-".
#pragma once

#include <string_view>
#include <vector>

namespace octavo::parsing {

class PageSelection {
 public:
  // Throws when `text` is no such list. Empty text selects every page.
  explicit PageSelection(std::string_view text);

  // Those that a file of `page_count` pages has, each once and in order.
  std::vector<int> numbers(int page_count) const;

  // Whether a page past `page_count` was asked for by its number.
  bool overruns(int page_count) const { return highest_named_ > page_count; }

 private:
  struct Range {
    int first;
    int last;
  };
  std::vector<Range> ranges_;  // By their first page.
  int highest_named_ = 0;
};

}  // namespace octavo::parsing
