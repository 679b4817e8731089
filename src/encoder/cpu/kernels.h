// The CPU's arithmetic, for the best instruction set that it has.
//
// Matrix products are in 16-bit fixed point, which x86 multiplies at up to twice the rate of
// float32. Each row of either factor is scaled to a Euclidean length just under 2^15.5, so by
// Cauchy-Schwarz no sum can overflow 32 bits, and an element keeps about 12 bits: as many as
// float16, and 4 more than bfloat16. The sums are exact, so a row's result does not depend on its
// neighbours. Everything else is float32.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

#include "encoder/model.h"

namespace octavo::encoder::cpu {

// Every row of floats is filled with zeros up to a multiple of this, so no loop has a remainder.
inline constexpr int column_multiple = 32;

// Buffers have room for a multiple of this many rows, which every target's tile divides.
inline constexpr int row_multiple = 12;

constexpr int round_up(int value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

constexpr int padded(int columns) { return round_up(columns, column_multiple); }

template <class Value>
struct CacheAligned {
  using value_type = Value;
  static constexpr std::align_val_t alignment{64};

  static Value* allocate(size_t count) {
    return static_cast<Value*>(operator new(count * sizeof(Value), alignment));
  }
  static void deallocate(Value* values, size_t /*count*/) { operator delete(values, alignment); }
  bool operator==(const CacheAligned&) const = default;
};

template <class Value>
using Buffer = std::vector<Value, CacheAligned<Value>>;

// Rows in fixed point, in the order in which Kernels::multiply reads them.
struct FixedRows {
  int rows = 0;
  int columns = 0;  // Padded.
  Buffer<int16_t> values;
  Buffer<float> steps;  // What 1 stands for, by row.
};

struct PackedLinear {
  FixedRows weight;  // Its rows, the outputs, are padded too.
  Buffer<float> bias;
};

struct PackedNorm {
  int columns = 0;  // Not padded.
  float epsilon = 0;
  Buffer<float> gain;
  Buffer<float> bias;
};

// What becomes of y = weight x + bias.
enum class Finish {
  store,  // out = y
  gelu,   // out = gelu(y), the exact one
  add,    // out += y
};

// The layout of FixedRows differs between sets of kernels, so one set serves a model throughout.
struct Kernels {
  PackedLinear (*pack)(const Linear& linear);
  void (*quantize)(const float* in, int rows, int padded_columns, FixedRows& out);
  // Writes whole tiles, so up to in.rows rounded up to row_multiple.
  void (*multiply)(const FixedRows& in, const PackedLinear& linear, Finish finish, float* out);
  void (*normalize)(float* values, int rows, const PackedNorm& norm);
};

Kernels best_kernels();

// The first row of `matrix`, padded.
Buffer<float> padded_row(const Matrix& matrix);

}  // namespace octavo::encoder::cpu
