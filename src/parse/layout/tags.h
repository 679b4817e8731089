// What the structure tree of a tagged PDF says of the text.
#pragma once

#include <cstdint>
#include <string_view>

#include "parse/layout/lines.h"

namespace octavo::parsing {

struct TaggedAs {
  int32_t block = -1;  // The tag of its paragraph, heading or list item.
  int heading_level = 0;
  bool artifact = false;
};
TaggedAs tagged_as(const Sheet& sheet, const Line& line);

// The innermost tag with `role` that is `tag` or holds it; -1 if there is none.
int32_t enclosing_tag(const Sheet& sheet, int32_t tag, std::string_view role);

}  // namespace octavo::parsing
