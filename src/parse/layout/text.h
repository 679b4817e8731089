// Edits to a block's text that keep its spans and places pointing at the same characters.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "octavo/document.h"

namespace octavo::parsing {

// Follows a line-end hyphen until the whole document can tell whether the hyphen stays.
inline constexpr char undecided_break = '\n';

// Adds `span` at the end, or lengthens the last one if only a space parts two of one look.
void add_span(std::vector<Span>& spans, Span span, std::string_view text);

// Appends a line of running text: after a space, an undecided break or, in scripts without spaces
// and inside addresses, nothing. Returns the byte at which the line begins.
uint32_t append_line(Block& block, std::string_view line, std::span<const Span> spans);

struct ByteRange {
  uint32_t begin = 0;
  uint32_t end = 0;
};

// `ranges` are ordered and disjoint.
void erase_text(Block& block, std::span<const ByteRange> ranges);

// Leaves `block` with the bytes before `at`, and returns a block with the rest. A space there goes.
Block split_text(Block& block, uint32_t at);

}  // namespace octavo::parsing
