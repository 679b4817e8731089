// Intel's matrix unit: eight registers of 16 rows, each row of 16 words. A word holds two bfloat16,
// four int8, or one sum. A product adds to sums[m][n] the dot products of the words left[m][k] and
// right[k][n], over every k.
//
// Registers 0 to 3 hold a square of 32 by 32 sums, 4 and 5 the left factor's upper and lower half,
// and 6 and 7 the right factor's two sides. Strides count words.
#pragma once

#include <cstddef>
#include <cstdint>

namespace octavo::attention::amx {

inline constexpr int side = 32;   // Of the square of sums.
inline constexpr int depth = 16;  // The words that one product sums over.

// A thread may use the unit while it has one of these.
class Session {
 public:
  Session() {
    struct alignas(64) Layout {
      uint8_t palette[16] = {1};
      uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr Layout layout;
    asm volatile("ldtilecfg %0" : : "m"(layout));
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { asm volatile("tilerelease"); }
};

template <int Register>
inline void load(const void* words, size_t stride) {
  asm volatile("tileloadd (%0,%1,4), %%tmm%c2" ::"r"(words), "r"(stride), "i"(Register) : "memory");
}

template <int Register>
inline void store(void* words, size_t stride) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,4)" ::"r"(words), "r"(stride), "i"(Register)
               : "memory");
}

inline void clear_sums() {
  asm volatile("tilezero %tmm0; tilezero %tmm1; tilezero %tmm2; tilezero %tmm3");
}

enum class Factors { bfloat16, int8 };

// Adds the product of one half of the left factor and one side of the right.
template <Factors factors, int Half, int Side>
inline void multiply_quarter() {
  if constexpr (factors == Factors::bfloat16) {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(2 * Half + Side), "i"(4 + Half),
                 "i"(6 + Side));
  } else {
    asm volatile("tdpbssd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(2 * Half + Side), "i"(4 + Half),
                 "i"(6 + Side));
  }
}

// Where a factor lies.
struct Factor {
  const void* words;
  size_t stride;

  const void* at(size_t row, size_t column) const {
    return static_cast<const uint32_t*>(words) + row * stride + column;
  }
};

// The one that the last product had on that hand.
inline constexpr Factor same_factor{nullptr, 0};

// sums += left (side, depth) times right (depth, side). Registers are not renamed, so each is
// loaded as late as can be.
template <Factors factors>
[[gnu::always_inline]] inline void add_product(Factor left, Factor right) {
  if (left.stride != 0) load<4>(left.words, left.stride);
  if (right.stride != 0) load<6>(right.words, right.stride);
  multiply_quarter<factors, 0, 0>();
  if (right.stride != 0) load<7>(right.at(0, side / 2), right.stride);
  multiply_quarter<factors, 0, 1>();
  if (left.stride != 0) load<5>(left.at(side / 2, 0), left.stride);
  multiply_quarter<factors, 1, 0>();
  multiply_quarter<factors, 1, 1>();
}

template <class Sum>
inline void store_sums(Sum* sums, size_t stride) {
  store<0>(sums, stride);
  store<1>(sums + side / 2, stride);
  store<2>(sums + side / 2 * stride, stride);
  store<3>(sums + side / 2 * stride + side / 2, stride);
}

}  // namespace octavo::attention::amx
