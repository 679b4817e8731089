// Runs: the pieces of lines that can be told without knowing the columns.
#pragma once

#include <span>
#include <vector>

#include "parse/layout/sheet.h"

namespace octavo::parsing {

// Words that were drawn one after another along a line, with no gap that could be a gutter. Their
// scripts and inline fractions are among them, in the order drawn.
struct Run {
  std::span<const Word> words;
  Box core;
  float baseline = 0;
  float size = 0;
  uint32_t length = 0;  // In glyphs.
};

// The longest word of the size that most of them have, which gives them their baseline.
const Word& main_word(std::span<const Word> words);

// `box` from the top of the capitals of `main` to just under its baseline. Fonts state their ascent
// and descent too loosely to tell lines apart.
Box core_of(const Box& box, const Word& main);

// `words` are in the order drawn; the runs point into them.
std::vector<Run> find_runs(std::span<const Word> words);

}  // namespace octavo::parsing
