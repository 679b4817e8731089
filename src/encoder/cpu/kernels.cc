#include "encoder/cpu/kernels.h"

#include <cmath>

#include "attention/cpu/targets.h"
#include "encoder/safetensors.h"

// Words of several values need a fallback with more than one lane.
#define HWY_BROKEN_EMU128 0

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "encoder/cpu/kernels.cc"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include <hwy/highway.h>

#include "encoder/cpu/amx-inl.h"
#include "encoder/cpu/int16-inl.h"
#include "encoder/cpu/int8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::encoder::cpu::HWY_NAMESPACE {
namespace {

void normalize(float* values, int rows, const PackedNorm& norm) {
  const int columns = norm.columns;
  for (int row = 0; row < rows; ++row, values += padded(columns)) {
    Floats total = hn::Zero(f32);
    for (int at = 0; at < columns; at += lanes) total += hn::Load(f32, values + at);
    const Floats mean = hn::Set(f32, sum_of(total) / columns);
    Floats squares = hn::Zero(f32);
    for (int at = 0; at < columns; at += lanes) {
      Floats centred = hn::Load(f32, values + at) - mean;
      if (columns - at < lanes)
        centred = hn::IfThenElseZero(hn::FirstN(f32, columns - at), centred);
      squares = hn::MulAdd(centred, centred, squares);
    }
    const Floats scale = hn::Set(f32, 1 / std::sqrt(sum_of(squares) / columns + norm.epsilon));
    for (int at = 0; at < columns; at += lanes) {
      const Floats unit = (hn::Load(f32, values + at) - mean) * scale;
      hn::Store(hn::MulAdd(unit, hn::Load(f32, &norm.gain[at]), hn::Load(f32, &norm.bias[at])), f32,
                values + at);
    }
  }
}

template <class Format>
Kernels kernels_of() {
  return {Format::tile_rows, Format::block_rows, pack<Format>,
          quantize<Format>,  multiply<Format>,   normalize};
}

Kernels list_kernels([[maybe_unused]] const attention::InstructionSet& set, Precision precision) {
  const bool bytes = precision == Precision::int8;
#if HWY_TARGET <= HWY_AVX3
  if (set.amx) return bytes ? kernels_of<AmxInt8>() : kernels_of<AmxBfloat16>();
#endif
#if HWY_TARGET <= HWY_AVX2
  if (set.vnni) return bytes ? kernels_of<VnniInt8>() : kernels_of<Int16<VnniWordPairs>>();
#endif
  return bytes ? kernels_of<Int8>() : kernels_of<Int16<WordPairs>>();
}

}  // namespace
}  // namespace octavo::encoder::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo::encoder::cpu {

Kernels kernels_for(const attention::InstructionSet& set, Precision precision) {
  return OCTAVO_KERNEL(set, list_kernels)(set, precision);
}

Buffer<float> padded_row(const Matrix& matrix) {
  Buffer<float> row(padded(matrix.columns));
  read_row(matrix, 0, row.data());
  return row;
}

}  // namespace octavo::encoder::cpu
#endif
