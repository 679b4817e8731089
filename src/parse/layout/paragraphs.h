// Paragraphs: where one block ends and the next begins among the lines of a column.
#pragma once

#include <span>
#include <vector>

#include "parse/layout/column.h"

namespace octavo::parsing {

struct Paragraph {
  enum class Setting : uint8_t { text, code, formula };
  std::span<const Line> lines;
  Setting setting = Setting::text;
};

// Every line is in exactly one. `stops` are the heights of what interrupts the column, in order.
std::vector<Paragraph> find_paragraphs(const Sheet& sheet, const Column& column,
                                       const Leading& leading, std::span<const float> stops);

}  // namespace octavo::parsing
