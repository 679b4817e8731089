// From the order in which a line's characters stand to the order in which they are read.
#pragma once

#include <cstdint>
#include <vector>

namespace octavo::parsing {

// A glyph's character, or a space between words, with the look that it will have in a span.
struct Letter {
  char32_t code = 0;
  int32_t link = -1;  // Into Sheet::links.
  bool bold = false;
  bool italic = false;
  bool monospace = false;
};

// `letters` run from left to right, with marks after their base. `right_to_left` is the direction
// of the line as a whole.
void to_reading_order(std::vector<Letter>& letters, bool right_to_left);

}  // namespace octavo::parsing
