// What a font's name, descriptor and program say of its style.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "parse/content.h"

namespace octavo::parsing {

struct FontFacts {
  std::string base_name;
  int flags = 0;   // The descriptor's.
  int weight = 0;  // From the descriptor's stem width, which writers often get wrong.
  std::function<std::string()> program;  // Called only when the name tells nothing.
};

Font describe_font(const FontFacts& facts);

}  // namespace octavo::parsing
