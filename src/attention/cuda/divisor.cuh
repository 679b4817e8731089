#pragma once

#include <bit>

#include "attention/cuda/warp.cuh"

namespace octavo::attention::cuda {

// Divides numbers below 2^31 in three instructions. A division takes twenty, and a short call is
// mostly latency.
class Divisor {
 public:
  explicit Divisor(uint32_t value = 1)
      : value_(value),
        shift_(std::bit_width(value - 1)),
        factor_((uint64_t{1} << (32 + shift_)) / value + 1) {}  // Without its bit 32.

  OCTAVO_HOST_DEVICE int value() const { return value_; }
  OCTAVO_DEVICE int quotient(uint32_t number) const {
    return (__umulhi(number, factor_) + number) >> shift_;
  }
  OCTAVO_DEVICE int remainder(uint32_t number) const { return number - quotient(number) * value_; }

 private:
  uint32_t value_;
  uint32_t shift_;
  uint32_t factor_;
};

}  // namespace octavo::attention::cuda
