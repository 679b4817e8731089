// What every format of product shares: the layout, the walk over tiles, and the way back to floats.
//
// A format cuts a row into strips of 16 words, and a word holds the 2 or 4 values that one lane
// multiplies at once. Inputs lie as [tile][strip][row of the tile][word], and weights as
// [panel of tile_columns outputs][strip][word][output]. A format is a class with:
//
//   Sum, tile_rows, block_rows
//   Session           what a thread holds while it multiplies
//   strips(columns)
//   quantize(row)     writes the row's strips, and returns what 1 stands for in them
//   offsets(weight)   see PackedLinear
//   sum(tile, sums)   fills (tile_rows, tile_columns)
#if defined(OCTAVO_ENCODER_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_ENCODER_PRODUCTS_INL_H
#undef OCTAVO_ENCODER_PRODUCTS_INL_H
#else
#define OCTAVO_ENCODER_PRODUCTS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "encoder/cpu/kernels.h"
#include "encoder/safetensors.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::encoder::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> f32;
inline constexpr hn::ScalableTag<int32_t> i32;
inline constexpr hn::ScalableTag<uint32_t> u32;
inline constexpr hn::ScalableTag<int16_t> i16;
using Floats = hn::Vec<decltype(f32)>;
using Words = hn::Vec<decltype(i32)>;

inline constexpr int lanes = hn::MaxLanes(f32);
inline constexpr int strip_words = 16;
inline constexpr int tile_columns = 2 * lanes;
inline constexpr int panel_strip_words = tile_columns * strip_words;
static_assert(column_multiple % tile_columns == 0);

HWY_INLINE float sum_of(Floats v) { return hn::GetLane(hn::SumOfLanes(f32, v)); }
HWY_INLINE float max_of(Floats v) { return hn::GetLane(hn::MaxOfLanes(f32, v)); }

// Keeps a row of zeros from being divided by zero.
inline constexpr float least_step = 1e-20F;

// A row to be converted.
struct Row {
  const float* values;
  int columns;  // Padded.
  bool is_weight;
  int32_t* out;
  size_t strip_stride;
  float* spare;  // Room for 64 floats to a strip.
};

struct Tile {
  const int32_t* in;
  const int32_t* panel;
  const int32_t* offsets;   // The panel's.
  const int32_t* upcoming;  // A part of the next panel, to be fetched meanwhile.
  int strips;

  static constexpr int fetched_lines = 4;  // With each strip. Eight tiles fetch a whole panel.

  HWY_INLINE void fetch_ahead(int strip) const {
#pragma GCC unroll 4
    for (int line = 0; line < fetched_lines; ++line) {
      __builtin_prefetch(upcoming + (strip * fetched_lines + line) * strip_words, 0, 2);
    }
  }
};

template <class Format>
void quantize(const float* in, int rows, int columns, PackedRows& out) {
  constexpr int tile_rows = Format::tile_rows;
  out.rows = rows;
  out.strips = Format::strips(columns);
  const size_t row_words = out.strips * strip_words;
  out.words.resize(std::max(out.words.size(), round_up(rows, tile_rows) * row_words));
  out.steps.resize(rows);
  Buffer<float> spare(4 * row_words);
  for (size_t row = 0; row < static_cast<size_t>(rows); ++row) {
    int32_t* tile = &out.words[row / tile_rows * tile_rows * row_words];
    out.steps[row] = Format::quantize({.values = in + row * columns,
                                       .columns = columns,
                                       .is_weight = false,
                                       .out = tile + row % tile_rows * strip_words,
                                       .strip_stride = tile_rows * strip_words,
                                       .spare = spare.data()});
  }
}

template <class Format>
PackedLinear pack(const Linear& linear) {
  const int outputs = padded(linear.weight.rows);
  const int inputs = padded(linear.weight.columns);
  const int strips = Format::strips(inputs);
  const size_t row_words = strips * strip_words;
  PackedRows weight{outputs, strips, Buffer<int32_t>(outputs * row_words), Buffer<float>(outputs)};
  Buffer<float> row(inputs);
  Buffer<float> spare(4 * row_words);
  Buffer<int32_t> words(row_words);
  for (int output = 0; output < linear.weight.rows; ++output) {
    read_row(linear.weight, output, row.data());
    weight.steps[output] = Format::quantize({.values = row.data(),
                                             .columns = inputs,
                                             .is_weight = true,
                                             .out = words.data(),
                                             .strip_stride = strip_words,
                                             .spare = spare.data()});
    const int in_panel = output % tile_columns;
    int32_t* first = &weight.words[(output - in_panel) * row_words + in_panel];
    for (size_t word = 0; word < row_words; ++word) first[word * tile_columns] = words[word];
  }
  Buffer<int32_t> offsets = Format::offsets(weight);
  return {std::move(weight), std::move(offsets), padded_row(linear.bias)};
}

// x P(N < x) for a standard normal N, within 1e-6. Abramowitz and Stegun's 7.1.28 gives
// erfc(z) as 1 / polynomial(z)^16.
HWY_INLINE Floats gelu(Floats x) {
  const Floats magnitude = hn::Abs(x);
  const Floats z = magnitude * hn::Set(f32, 0.70710678F);
  Floats p = hn::MulAdd(z, hn::Set(f32, 0.0000430638F), hn::Set(f32, 0.0002765672F));
  p = hn::MulAdd(z, p, hn::Set(f32, 0.0001520143F));
  p = hn::MulAdd(z, p, hn::Set(f32, 0.0092705272F));
  p = hn::MulAdd(z, p, hn::Set(f32, 0.0422820123F));
  p = hn::MulAdd(z, p, hn::Set(f32, 0.0705230784F));
  p = hn::MulAdd(z, p, hn::Set(f32, 1));
  p *= p;
  p *= p;
  p *= p;
  return hn::NegMulAdd(hn::Set(f32, 0.5F), magnitude / (p * p), hn::Max(x, hn::Zero(f32)));
}

// What turns a tile's sums into results, and where they go.
struct Results {
  int rows;
  const float* in_steps;
  const float* panel_steps;
  const float* bias;
  float* out;
  size_t stride;
};

HWY_INLINE Floats load_sums(const float* sums) { return hn::Load(f32, sums); }
HWY_INLINE Floats load_sums(const int32_t* sums) { return hn::ConvertTo(f32, hn::Load(i32, sums)); }

template <Finish finish, class Sum>
HWY_NOINLINE void finish_tile(const Sum* sums, const Results results) {
  const Floats steps[] = {hn::Load(f32, results.panel_steps),
                          hn::Load(f32, results.panel_steps + lanes)};
  const Floats bias[] = {hn::Load(f32, results.bias), hn::Load(f32, results.bias + lanes)};
  float* out = results.out;
  for (int row = 0; row < results.rows; ++row, sums += tile_columns, out += results.stride) {
    const Floats step = hn::Set(f32, results.in_steps[row]);
#pragma GCC unroll 2
    for (int half = 0; half < 2; ++half) {
      Floats y = hn::MulAdd(load_sums(sums + half * lanes) * step, steps[half], bias[half]);
      if constexpr (finish == Finish::gelu) y = gelu(y);
      if constexpr (finish == Finish::add) y += hn::Load(f32, out + half * lanes);
      hn::Store(y, f32, out + half * lanes);
    }
  }
}

template <class Format>
void multiply(const PackedRows& in, const PackedLinear& linear, Finish finish, float* out) {
  using Sum = typename Format::Sum;
  constexpr int tile_rows = Format::tile_rows;
  const auto finish_one = finish == Finish::store  ? finish_tile<Finish::store, Sum>
                          : finish == Finish::gelu ? finish_tile<Finish::gelu, Sum>
                                                   : finish_tile<Finish::add, Sum>;
  const PackedRows& weight = linear.weight;
  const size_t row_words = weight.strips * strip_words;
  const size_t outputs = weight.rows;
  const size_t offsets_each = linear.offsets.size() / outputs;
  [[maybe_unused]] const typename Format::Session session;
  alignas(64) Sum sums[tile_rows * tile_columns];
  for (size_t column = 0; column < outputs; column += tile_columns) {
    const int32_t* panel = &weight.words[column * row_words];
    const int32_t* next =
        column + tile_columns < outputs ? panel + tile_columns * row_words : panel;
    for (int row = 0; row < in.rows; row += tile_rows) {
      float* const corner = out + row * outputs + column;
      Format::sum(
          {.in = &in.words[row * row_words],
           .panel = panel,
           .offsets = linear.offsets.data() + column * offsets_each,
           .upcoming = next + row / tile_rows * Tile::fetched_lines % tile_columns * row_words,
           .strips = weight.strips},
          sums);
      finish_one(sums, {.rows = std::min(tile_rows, in.rows - row),
                        .in_steps = &in.steps[row],
                        .panel_steps = &weight.steps[column],
                        .bias = &linear.bias[column],
                        .out = corner,
                        .stride = outputs});
    }
  }
}

}  // namespace octavo::encoder::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
