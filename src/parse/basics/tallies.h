// The typical one among many values.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

namespace octavo::parsing {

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

// The upper one of an even number. `values` are not empty.
template <class Value>
Value median(std::vector<Value> values) {
  const auto middle = values.begin() + values.size() / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace octavo::parsing
