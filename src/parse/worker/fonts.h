// What a font's name and descriptor say of its style.
#pragma once

#include <string_view>

#include "parse/content.h"

namespace octavo::parsing {

// `flags` are the descriptor's; `weight` is PDFium's estimate from the stem width.
Font describe_font(std::string_view base_name, int flags, int weight);

}  // namespace octavo::parsing
