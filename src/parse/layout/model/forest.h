// Boosted trees that answer one question with yes or no, and the forests that were trained.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "parse/labels.h"

namespace octavo::parsing::model {

// A tree lies in preorder: a row goes on to the next node if its feature is at most `value`, and
// else `skip` nodes on. A leaf has no skip, and its value is its score.
struct Node {
  float value = 0;
  uint16_t feature = 0;
  uint16_t skip = 0;
};

// As training writes it. A Sieve is the form that predicts.
struct Forest {
  std::span<const Node> nodes;
  std::span<const uint32_t> roots;

  constexpr std::span<const Node> tree(size_t index) const {
    const size_t end = index + 1 < roots.size() ? roots[index + 1] : nodes.size();
    return nodes.subspan(roots[index], end - roots[index]);
  }
};

struct Weights {
  std::span<const std::string_view> feature_names;  // As they were in training.
  Forest begins;
  // Whether a line has each label. A title counts as a heading, and its forest tells it from
  // others.
  std::array<Forest, label_names.size()> labels;
};

const Weights& trained_weights();

}  // namespace octavo::parsing::model
