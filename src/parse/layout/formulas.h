// Finds the mathematics in a line of text, and reads a formula that is set apart.
#pragma once

#include <span>
#include <vector>

#include "parse/layout/lines.h"

namespace octavo::parsing {

// Lays a span with LaTeX over each stretch of mathematics in `line`, which reads from the left.
void mark_inline_formulas(const Sheet& sheet, Line& line);

// Sets the text and spans of `block`. Equation numbers stay outside the spans.
void read_formula(const Sheet& sheet, std::span<const Line> lines, Block& block);

}  // namespace octavo::parsing
