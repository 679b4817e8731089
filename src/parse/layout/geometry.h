// Arithmetic on boxes, and the two tallies that layout takes its typical values from.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>

#include "octavo/document.h"

namespace octavo::parsing {

inline constexpr float far_away = 1e9F;  // Beyond any page, yet safe to add and subtract.
inline constexpr Box no_box{far_away, far_away, -far_away, -far_away};  // Neutral in unite().

inline float width(const Box& box) { return box.x1 - box.x0; }
inline float height(const Box& box) { return box.y1 - box.y0; }
inline float area(const Box& box) { return width(box) * height(box); }
inline float middle_x(const Box& box) { return (box.x0 + box.x1) / 2; }
inline float middle_y(const Box& box) { return (box.y0 + box.y1) / 2; }

inline Box unite(const Box& a, const Box& b) {
  return {std::min(a.x0, b.x0), std::min(a.y0, b.y0), std::max(a.x1, b.x1), std::max(a.y1, b.y1)};
}

inline Box grow(const Box& box, float margin) {
  return {box.x0 - margin, box.y0 - margin, box.x1 + margin, box.y1 + margin};
}

// Negative for boxes that are apart: minus the gap between them.
inline float overlap_x(const Box& a, const Box& b) {
  return std::min(a.x1, b.x1) - std::max(a.x0, b.x0);
}
inline float overlap_y(const Box& a, const Box& b) {
  return std::min(a.y1, b.y1) - std::max(a.y0, b.y0);
}

inline bool holds_middle(const Box& outer, const Box& inner) {
  const float x = middle_x(inner);
  const float y = middle_y(inner);
  return x >= outer.x0 && x <= outer.x1 && y >= outer.y0 && y <= outer.y1;
}

// Whether two positive values differ by at most `share` of the larger.
inline bool within(float a, float b, float share) {
  return std::abs(a - b) <= share * std::max(a, b);
}

// The value with more than half of the weight, if there is one, in constant space (Boyer and
// Moore's vote). Otherwise some value that was added.
template <class Value>
class Majority {
 public:
  void add(const Value& value, float weight = 1) {
    lead_ += value == value_ ? weight : -weight;
    if (lead_ < 0) {
      value_ = value;
      lead_ = -lead_;
    }
  }
  const Value& value() const { return value_; }

 private:
  Value value_{};
  float lead_ = 0;
};

// The value with the most weight; the least such value in a tie.
template <class Value>
class Mode {
 public:
  void add(const Value& value, float weight = 1) { weights_[value] += weight; }
  Value value_or(const Value& fallback) const {
    const auto best =
        std::ranges::max_element(weights_, {}, [](auto& tally) { return tally.second; });
    return best == weights_.end() ? fallback : best->first;
  }

 private:
  std::map<Value, float> weights_;
};

// A type size to the quarter point, so that sizes which print alike compare equal.
inline float rounded_size(float size) { return std::max(0.25F, std::floor(size * 4 + 0.5F) / 4); }

}  // namespace octavo::parsing
