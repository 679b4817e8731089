// Products in 16-bit fixed point, which x86 multiplies at up to twice the rate of float32.
//
// Each row of either factor is scaled to a Euclidean length just under 2^15.5, so by Cauchy-Schwarz
// no sum can overflow 32 bits, and an element keeps about 12 bits: as many as float16, and 4 more
// than bfloat16.
#if defined(OCTAVO_ENCODER_INT16_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_ENCODER_INT16_INL_H
#undef OCTAVO_ENCODER_INT16_INL_H
#else
#define OCTAVO_ENCODER_INT16_INL_H
#endif

#include <cmath>

#include "encoder/cpu/integer_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::encoder::cpu::HWY_NAMESPACE {

template <class Instruction>
struct Int16 : VectorFormat {
  static constexpr int strip_columns = 2 * strip_words;
  static_assert(column_multiple % strip_columns == 0);

  // Under sqrt(2^31) by more than rounding can add to a row of 65,536.
  static constexpr float max_length = 46000;
  static constexpr float max_element = 32767;

  static int strips(int columns) { return columns / strip_columns; }
  static Buffer<int32_t> offsets(const PackedRows& /*weight*/) { return {}; }

  static float quantize(const Row row) {
    Floats squares[2] = {hn::Zero(f32), hn::Zero(f32)};
    Floats largest = hn::Zero(f32);
    for (int column = 0; column < row.columns; column += 2 * lanes) {
      const Floats a = hn::Load(f32, row.values + column);
      const Floats b = hn::Load(f32, row.values + column + lanes);
      squares[0] = hn::MulAdd(a, a, squares[0]);
      squares[1] = hn::MulAdd(b, b, squares[1]);
      largest = hn::Max(largest, hn::Max(hn::Abs(a), hn::Abs(b)));
    }
    const float step = std::max({std::sqrt(sum_of(squares[0] + squares[1])) / max_length,
                                 max_of(largest) / max_element, least_step});
    const Floats scale = hn::Set(f32, 1 / step);
    constexpr hn::Rebind<int16_t, decltype(i32)> narrow;
    int32_t* out = row.out;
    for (int column = 0; column < row.columns; column += strip_columns, out += row.strip_stride) {
      for (int lane = 0; lane < strip_columns; lane += lanes) {
        const Words whole = hn::NearestInt(hn::Load(f32, row.values + column + lane) * scale);
        constexpr hn::Repartition<int32_t, decltype(narrow)> pairs;
        hn::Store(hn::BitCast(pairs, hn::DemoteTo(narrow, whole)), pairs, out + lane / 2);
      }
    }
    return step;
  }

  static HWY_NOINLINE void sum(const Tile tile, int32_t* out) {
    TileSums sums{hn::Zero(i32), hn::Zero(i32)};
    for (int strip = 0; strip < tile.strips; ++strip) sums.add_strip<Instruction>(tile, strip);
    sums.store(out);
  }
};

}  // namespace octavo::encoder::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
