// The CPU's arithmetic. Matrix products convert both factors, row by row, to a format that the
// processor multiplies faster than float32: see int16-inl.h, int8-inl.h and amx-inl.h. A row's
// result never depends on its neighbours. Everything else is float32.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

#include "attention/cpu/instruction_sets.h"
#include "encoder/model.h"
#include "octavo/encoder.h"

namespace octavo::encoder::cpu {

// Every row of floats is filled with zeros up to a multiple of this, so no loop has a remainder.
inline constexpr int column_multiple = 32;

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

// Converted rows, in the order in which Kernels::multiply reads them.
struct PackedRows {
  int rows = 0;
  int strips = 0;  // In a row, of 16 words each.
  Buffer<int32_t> words;
  Buffer<float> steps;  // What 1 stands for, by row.
};

struct PackedLinear {
  PackedRows weight;        // Its rows, the outputs, are padded too.
  Buffer<int32_t> offsets;  // What sums start from, in a format where that is not zero.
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

// Formats and layouts differ between sets of kernels, so one set serves a model throughout.
struct Kernels {
  int tile_rows;   // A product costs as much as one with the next multiple of this many rows.
  int block_rows;  // Enough to pay for reading the weights, and few enough to stay in the cache.
  PackedLinear (*pack)(const Linear& linear);
  void (*quantize)(const float* in, int rows, int padded_columns, PackedRows& out);
  void (*multiply)(const PackedRows& in, const PackedLinear& linear, Finish finish, float* out);
  void (*normalize)(float* values, int rows, const PackedNorm& norm);
};

Kernels kernels_for(const attention::InstructionSet& set, Precision precision);

// The first row of `matrix`, padded.
Buffer<float> padded_row(const Matrix& matrix);

}  // namespace octavo::encoder::cpu
