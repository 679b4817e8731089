// The vector routines under the kernels. Highway includes this once for each instruction set.
#if defined(OCTAVO_ATTENTION_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_ATTENTION_VECTORS_INL_H
#undef OCTAVO_ATTENTION_VECTORS_INL_H
#else
#define OCTAVO_ATTENTION_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include "attention/elements.h"

// Arrays of vectors stay in registers only when the loops over them are unrolled.
#define OCTAVO_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace octavo::attention::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> f32;
inline constexpr hn::RebindToSigned<decltype(f32)> i32;
inline constexpr hn::RebindToUnsigned<decltype(f32)> u32;
inline constexpr hn::Rebind<uint16_t, decltype(f32)> u16;
inline constexpr hn::Rebind<hwy::float16_t, decltype(f32)> f16;
using Floats = hn::Vec<decltype(f32)>;
using Integers = hn::Vec<decltype(i32)>;
inline constexpr int lanes = hn::MaxLanes(f32);

// Where the processor has no float16 conversions, Highway's stand-ins lose infinities and NaN.
inline constexpr bool converts_float16 =
    HWY_ARCH_X86 ? HWY_TARGET <= HWY_AVX2 : HWY_TARGET == HWY_NEON;

// 2^x for x <= 0, within 2e-7 of it and exact at 0. Below 2^-100 it is 0, which keeps subnormal
// numbers, slow on many processors, out of the sums.
HWY_INLINE Floats exp2(Floats x) {
  // Adding this rounds x to an integer, and leaves its biased exponent in the lowest bits.
  const Floats shifter = hn::Set(f32, 0x1.8p23F + 127);
  const Floats shifted = hn::Add(x, shifter);
  const Floats fraction = hn::Sub(x, hn::Sub(shifted, shifter));
  const Floats power = hn::BitCast(f32, hn::ShiftLeft<23>(hn::BitCast(i32, shifted)));
  // The polynomial of least relative error on [-1/2, 1/2].
  Floats sum = hn::MulAdd(fraction, hn::Set(f32, 0.00132647274F), hn::Set(f32, 0.00967151297F));
  sum = hn::MulAdd(fraction, sum, hn::Set(f32, 0.0555073375F));
  sum = hn::MulAdd(fraction, sum, hn::Set(f32, 0.240222421F));
  sum = hn::MulAdd(fraction, sum, hn::Set(f32, 0.693146978F));
  sum = hn::MulAdd(fraction, sum, hn::Set(f32, 1.0F));
  return hn::IfThenZeroElse(hn::Lt(x, hn::Set(f32, -100.0F)), hn::Mul(sum, power));
}

// Stores a square with rows and columns exchanged.
HWY_INLINE void store_transposed(Floats (&square)[lanes], float* target, int target_stride) {
#if HWY_TARGET == HWY_AVX2
  // Moves between the halves of a vector are slow here, so only the last round makes any.
  OCTAVO_UNROLL
  for (int round = 0; round < 2; ++round) {
    Floats next[lanes];
    OCTAVO_UNROLL
    for (int pair = 0; pair < lanes / 2; ++pair) {
      const int row = pair / 2 * 4 + pair % 2;
      next[2 * pair] = hn::InterleaveLower(f32, square[row], square[row + 2]);
      next[2 * pair + 1] = hn::InterleaveUpper(f32, square[row], square[row + 2]);
    }
    OCTAVO_UNROLL
    for (int row = 0; row < lanes; ++row) square[row] = next[row];
  }
  OCTAVO_UNROLL
  for (int row = 0; row < lanes / 2; ++row) {
    const Floats upper = hn::ConcatUpperUpper(f32, square[row + 4], square[row]);
    square[row] = hn::ConcatLowerLower(f32, square[row + 4], square[row]);
    square[row + 4] = upper;
  }
#elif HWY_TARGET != HWY_SCALAR
  // Each round moves the lowest bit of an element's column number to the top of its row number.
  constexpr int rounds = std::countr_zero(unsigned{lanes});
  OCTAVO_UNROLL
  for (int round = 0; round < rounds; ++round) {
    Floats next[lanes];
    OCTAVO_UNROLL
    for (int pair = 0; pair < lanes / 2; ++pair) {
      next[pair] = hn::ConcatEven(f32, square[2 * pair + 1], square[2 * pair]);
      next[pair + lanes / 2] = hn::ConcatOdd(f32, square[2 * pair + 1], square[2 * pair]);
    }
    OCTAVO_UNROLL
    for (int row = 0; row < lanes; ++row) square[row] = next[row];
  }
#endif
  OCTAVO_UNROLL
  for (int row = 0; row < lanes; ++row) hn::Store(square[row], f32, target + row * target_stride);
}

// The same from memory, with each vector multiplied by `factor`.
HWY_INLINE void copy_transposed(const float* source, int source_stride, Floats factor,
                                float* target, int target_stride) {
  Floats square[lanes];
  OCTAVO_UNROLL
  for (int row = 0; row < lanes; ++row) {
    square[row] = hn::Mul(hn::Load(f32, source + row * source_stride), factor);
  }
  store_transposed(square, target, target_stride);
}

// Rounds to nearest, ties to even. Highway's own conversion truncates.
HWY_INLINE auto round_to_bfloat16(Floats values) {
  const auto bits = hn::BitCast(u32, values);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(u32, 1));
  const auto rounded = hn::ShiftRight<16>(hn::Add(hn::Add(bits, odd), hn::Set(u32, 0x7fff)));
  const auto is_nan = hn::RebindMask(u32, hn::IsNaN(values));
  return hn::DemoteTo(u16, hn::BitCast(i32, hn::IfThenElse(is_nan, hn::Set(u32, 0x7fc0), rounded)));
}

// Stores the sum of each vector's lanes.
template <int Count>
HWY_INLINE void store_sums(Floats (&vectors)[Count], float* sums) {
#if HWY_TARGET != HWY_SCALAR
  constexpr int rounds = std::countr_zero(unsigned{lanes});
  OCTAVO_UNROLL
  for (int round = 1; round <= rounds; ++round) {
    OCTAVO_UNROLL
    for (int pair = 0; pair < Count >> round; ++pair) {
      vectors[pair] = hn::Add(hn::ConcatEven(f32, vectors[2 * pair + 1], vectors[2 * pair]),
                              hn::ConcatOdd(f32, vectors[2 * pair + 1], vectors[2 * pair]));
    }
  }
#endif
  OCTAVO_UNROLL
  for (int index = 0; index < Count / lanes; ++index) {
    hn::Store(vectors[index], f32, sums + index * lanes);
  }
}

constexpr bool loads_vectors(DType dtype) { return dtype != DType::float16 || converts_float16; }

template <DType Type>
HWY_INLINE Floats load_vector(const void* data, int64_t start) {
  if constexpr (Type == DType::float32) {
    return hn::LoadU(f32, static_cast<const float*>(data) + start);
  } else if constexpr (Type == DType::bfloat16) {
    const auto halves = hn::LoadU(u16, static_cast<const uint16_t*>(data) + start);
    return hn::BitCast(f32, hn::ShiftLeft<16>(hn::PromoteTo(u32, halves)));
  } else {
    return hn::PromoteTo(f32, hn::LoadU(f16, static_cast<const hwy::float16_t*>(data) + start));
  }
}

// Calls a lambda that has the dtype as its template parameter.
template <class Action>
HWY_INLINE auto for_dtype(DType dtype, Action action) {
  if (dtype == DType::float32) return action.template operator()<DType::float32>();
  if (dtype == DType::bfloat16) return action.template operator()<DType::bfloat16>();
  return action.template operator()<DType::float16>();
}

// Converts `count` elements from data[start] on. Reads none past them. `row` is aligned.
HWY_INLINE void read_row(DType dtype, const void* data, int64_t start, int count, float* row) {
  const int whole = loads_vectors(dtype) ? count / lanes * lanes : 0;
  for_dtype(dtype, [=]<DType Type>() HWY_ATTR {
    for (int done = 0; done < whole; done += lanes) {
      hn::Store(load_vector<Type>(data, start + done), f32, row + done);
    }
  });
  for (int done = whole; done < count; ++done) row[done] = read_element(dtype, data, start + done);
}

HWY_INLINE void write_row(DType dtype, void* data, int64_t start, int count, const float* row) {
  int done = 0;
  if (dtype == DType::float32) {
    float* target = static_cast<float*>(data) + start;
    for (; done + lanes <= count; done += lanes) {
      hn::StoreU(hn::Load(f32, row + done), f32, target + done);
    }
  } else if (dtype == DType::bfloat16) {
    uint16_t* target = static_cast<uint16_t*>(data) + start;
    for (; done + lanes <= count; done += lanes) {
      hn::StoreU(round_to_bfloat16(hn::Load(f32, row + done)), u16, target + done);
    }
  } else if (converts_float16) {
    hwy::float16_t* target = static_cast<hwy::float16_t*>(data) + start;
    for (; done + lanes <= count; done += lanes) {
      hn::StoreU(hn::DemoteTo(f16, hn::Load(f32, row + done)), f16, target + done);
    }
  }
  for (; done < count; ++done) write_element(dtype, data, start + done, row[done]);
}

}  // namespace octavo::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
