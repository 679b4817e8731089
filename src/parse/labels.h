// What the learned tiers say of a page: the model of each line, a detector of regions of its image.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "octavo/document.h"

namespace octavo::parsing {

enum class Label : uint8_t {
  title,
  heading,
  text,
  list,
  caption,
  footnote,
  running_head,
  table,
  figure,
  formula,
  code,
};

inline constexpr std::array<std::string_view, 11> label_names = {
    "title",        "heading", "text",   "list",    "caption", "footnote",
    "running_head", "table",   "figure", "formula", "code"};

constexpr bool is_heading(Label label) { return label == Label::title || label == Label::heading; }

// In the page's coordinates.
struct Region {
  Box box;
  Label label = Label::text;
  float confidence = 0;
};

enum class Judge : uint8_t { rules, model, detector };

// Of a line, or of a block. Where the judge is `rules`, the rest means nothing.
struct Verdict {
  Judge judge = Judge::rules;
  Label label = Label::text;
  bool begins = false;  // A block begins with this line.
  float confidence = 0;
  float heading_chance = 0;  // The model's, whatever the label.
};

}  // namespace octavo::parsing
