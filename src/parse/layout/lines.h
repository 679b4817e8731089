// Lines: the runs that stand side by side in one column, with their text and measurements.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "parse/layout/draft.h"
#include "parse/layout/runs.h"

namespace octavo::parsing {

// "First" and "last" go by reading order, so on a right-to-left line the first word is rightmost.
struct Line {
  std::vector<Word> words;  // From left to right.
  std::string text;
  std::vector<Span> spans;
  Box box;
  float baseline = 0;
  Style style;
  int32_t tag = -1;     // That of most of its words.
  uint32_t length = 0;  // In glyphs, as are the next three.
  uint32_t math_length = 0;
  uint32_t prose_length = 0;  // In words of three or more letters that are not mathematics.
  uint32_t monospace_length = 0;
  float first_word_width = 0;
  float first_gap = 0;  // After the first word.
  float last_gap = 0;   // Before the last word.
  float widest_gap = 0;
  bool starts_raised = false;  // With a superscript, as a footnote does.
  bool right_to_left = false;
  bool reordered = false;  // Some of it reads from the right, against the order of its words.
  bool bulleted = false;   // A bullet is drawn before it, as a shape.
  Verdict verdict;
};

// The lines of one column, from the top. Every word of `runs` is in exactly one.
std::vector<Line> make_lines(const Sheet& sheet, std::vector<Run> runs);

// One line of `words`, in the order given.
Line spell_line(const Sheet& sheet, std::vector<Word> words);

// `words`, which are in the order drawn, as running text read row by row: a table cell's text or a
// figure's labels. It may hold undecided breaks, which assemble() settles.
std::string running_text(const Sheet& sheet, std::span<const Word> words);

}  // namespace octavo::parsing
