// The type of a block and of the running text, and how far one stands out from another.
#pragma once

#include <span>

#include "parse/layout/lines.h"

namespace octavo::parsing {

// Of the text's size, from which type looks larger.
inline constexpr float larger_share = 1.12F;

Style common_style(std::span<const Line> lines);

// How the running text is set.
Style body_style(std::span<const Draft> drafts);

// Points for how far `style` stands out from `text`, the type that it is read against.
float prominence(const Style& style, const Style& text);

}  // namespace octavo::parsing
