// Products in 8 bits, with one scale for each row of either factor and no calibration.
//
// A few channels of a transformer are far larger than the rest, and would leave those no bits. So
// both factors are first turned by one orthogonal matrix, which changes no product and spreads each
// channel over eight. That costs three additions for a value, and cuts the squared error 3 to 8
// times.
#if defined(OCTAVO_ENCODER_INT8_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_ENCODER_INT8_INL_H
#undef OCTAVO_ENCODER_INT8_INL_H
#else
#define OCTAVO_ENCODER_INT8_INL_H
#endif

#include <cmath>

#include "encoder/cpu/integer_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::encoder::cpu::HWY_NAMESPACE {

// Word j of a strip holds its columns j, j + 16, j + 32 and j + 48.
inline constexpr int byte_strip_columns = 4 * strip_words;
inline constexpr int turned_parts = 8;
inline constexpr float max_byte = 127;

// Flips each byte of a word between signed, and unsigned with 128 for zero.
inline constexpr uint32_t byte_signs = 0x80808080;

constexpr int byte_strips(int columns) {
  return round_up(columns, turned_parts * strip_words) / byte_strip_columns;
}

// A row after a Hadamard transform across its eighths, which makes it sqrt(8) times as long.
class TurnedRow {
 public:
  HWY_INLINE explicit TurnedRow(const Row& row)
      : row_(row), columns_(byte_strips(row.columns) * byte_strip_columns) {
    const int part_columns = columns_ / turned_parts;
    Floats largest = hn::Zero(f32);
    Floats zero_or_nan = hn::Zero(f32);  // A maximum may drop a NaN.
    for (int column = 0; column < part_columns; column += lanes) {
      Floats parts[turned_parts];
#pragma GCC unroll 8
      for (int part = 0; part < turned_parts; ++part) {
        const int at = part * part_columns + column;
        parts[part] = at < row.columns ? hn::Load(f32, row.values + at) : hn::Zero(f32);
      }
      mix<1>(parts);
      mix<2>(parts);
      mix<4>(parts);
      zero_or_nan += parts[0] - parts[0];
      Floats size = hn::Zero(f32);
#pragma GCC unroll 8
      for (int part = 0; part < turned_parts; ++part) {
        hn::Store(parts[part], f32, row.spare + part * part_columns + column);
        size = hn::Max(size, hn::Abs(parts[part]));
      }
      largest = hn::Max(largest, size);
    }
    largest_ = max_of(largest) + sum_of(zero_or_nan);
  }

  float largest() const { return largest_; }

  // The greatest Euclidean length of half a strip.
  HWY_INLINE float longest_half() const {
    Floats longest = hn::Zero(f32);
    for (int half = 0; half < columns_; half += byte_strip_columns / 2) {
      Floats squares = hn::Zero(f32);
#pragma GCC unroll 8
      for (int column = 0; column < byte_strip_columns / 2; column += lanes) {
        squares = hn::MulAdd(at(half + column), at(half + column), squares);
      }
      longest = hn::Max(longest, hn::SumOfLanes(f32, squares));
    }
    return std::sqrt(hn::GetLane(longest));
  }

  // The greatest sum of the sizes of two values that share half a word.
  HWY_INLINE float largest_pair() const {
    Floats largest = hn::Zero(f32);
    for (int half = 0; half < columns_; half += byte_strip_columns / 2) {
      for (int column = half; column < half + strip_words; column += lanes) {
        largest = hn::Max(largest, hn::Abs(at(column)) + hn::Abs(at(column + strip_words)));
      }
    }
    return max_of(largest);
  }

  // Writes the row in multiples of `step`, and returns what 1 stands for after an orthogonal turn.
  HWY_INLINE float write(float step, bool is_signed) const {
    const Floats scale = hn::Set(f32, 1 / step);
    // Adding this rounds a float, and leaves it plus 128 in the lowest byte.
    const Floats shifter = hn::Set(f32, 0x1.8p23F + 128);
    const auto flipped = hn::Set(u32, is_signed ? byte_signs : 0);
    int32_t* out = row_.out;
    for (int first = 0; first < columns_; first += byte_strip_columns, out += row_.strip_stride) {
      for (int word = 0; word < strip_words; word += lanes) {
        auto bytes = hn::Zero(u32);
#pragma GCC unroll 4
        for (int byte = 3; byte >= 0; --byte) {
          const Floats shifted = hn::MulAdd(at(first + byte * strip_words + word), scale, shifter);
          bytes = hn::OrAnd(hn::ShiftLeft<8>(bytes), hn::BitCast(u32, shifted), hn::Set(u32, 255));
        }
        hn::Store(hn::BitCast(i32, hn::Xor(bytes, flipped)), i32, out + word);
      }
    }
    return step / std::sqrt(float{turned_parts});
  }

 private:
  template <int Distance>
  static HWY_INLINE void mix(Floats (&parts)[turned_parts]) {
#pragma GCC unroll 8
    for (int part = 0; part < turned_parts; ++part) {
      if ((part & Distance) != 0) continue;
      const Floats difference = parts[part] - parts[part + Distance];
      parts[part] += parts[part + Distance];
      parts[part + Distance] = difference;
    }
  }

  HWY_INLINE Floats at(int column) const { return hn::Load(f32, row_.spare + column); }

  const Row row_;
  const int columns_;
  float largest_;
};

// Vector instructions want unsigned inputs, so a row of zeros has sums of its own. This gives their
// negatives, as [panel][run of `strips` strips][output], in lanes of the type of `tag`.
template <class Instruction, class Tag>
Buffer<int32_t> zero_offsets(const PackedRows& weight, int strips, Tag tag) {
  Buffer<int32_t> offsets(static_cast<size_t>(weight.rows) * weight.strips / strips);
  const Words zeros = hn::BitCast(i32, hn::Set(u32, byte_signs));
  for (size_t at = 0; at < offsets.size(); at += lanes) {
    const int32_t* run = &weight.words[at / tile_columns * strips * panel_strip_words];
    Words sums = hn::Zero(i32);
    for (int word = 0; word < strips * strip_words; ++word) {
      Instruction::add(zeros, hn::Load(i32, run + word * tile_columns + at % tile_columns), sums);
    }
    hn::Store(hn::BitCast(i32, hn::Zero(tag) - hn::BitCast(tag, sums)), i32, &offsets[at]);
  }
  return offsets;
}

// Without VNNI, widening each product's sum to 32 bits would take a third instruction. Instead a
// strip is summed in 16 bits, half of it in each half of a word. Rows are scaled so that no half is
// longer than sqrt(2^15): by Cauchy-Schwarz its sum then fits, however it wraps on the way.
struct Int8 : VectorFormat {
  static constexpr float max_half_length = 178;  // Rounding adds up to sqrt(32) / 2.

  static int strips(int columns) { return byte_strips(columns); }

  static Buffer<int32_t> offsets(const PackedRows& weight) {
    return zero_offsets<BytePairs>(weight, 1, hn::ScalableTag<uint16_t>{});
  }

  static float quantize(const Row row) {
    const TurnedRow turned{row};
    const float step =
        std::max({turned.largest() / max_byte, row.is_weight ? turned.largest_pair() / max_byte : 0,
                  turned.longest_half() / max_half_length, least_step});
    return turned.write(step, row.is_weight);
  }

  static HWY_NOINLINE void sum(const Tile tile, int32_t* out) {
    TileSums{hn::Zero(i32), hn::Zero(i32)}.store(out);
    for (int strip = 0; strip < tile.strips; ++strip) {
      TileSums sums{tile.offsets + strip * tile_columns};
      sums.add_strip<BytePairs>(tile, strip);
      sums.add_halves_to(out);
    }
  }
};

#if HWY_TARGET <= HWY_AVX2

// For instructions that sum in 32 bits, which 65,536 products of bytes cannot overflow.
HWY_INLINE float quantize_to_full_bytes(const Row& row, bool is_signed) {
  const TurnedRow turned{row};
  return turned.write(std::max(turned.largest() / max_byte, least_step), is_signed);
}

struct VnniInt8 : VectorFormat {
  static int strips(int columns) { return byte_strips(columns); }
  static float quantize(const Row row) { return quantize_to_full_bytes(row, row.is_weight); }

  static Buffer<int32_t> offsets(const PackedRows& weight) {
    return zero_offsets<VnniBytes>(weight, weight.strips, u32);
  }

  static HWY_NOINLINE void sum(const Tile tile, int32_t* out) {
    TileSums sums{tile.offsets};
    for (int strip = 0; strip < tile.strips; ++strip) sums.add_strip<VnniBytes>(tile, strip);
    sums.store(out);
  }
};

#endif

}  // namespace octavo::encoder::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
