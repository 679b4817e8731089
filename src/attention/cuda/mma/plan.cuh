// The shape of one forward kernel, its arguments and its shared memory.
#pragma once

#include "attention/cuda/divisor.cuh"
#include "attention/cuda/schedule.cuh"
#include "attention/cuda/tile.cuh"

namespace octavo::attention::cuda::mma {

struct Plan {
  DType dtype;
  int dim;  // Of keys and values. Smaller ones are padded with zeros as they are loaded.
  int warps = 4;
  int bands;         // Of 16 query rows, in a warp.
  int keys;          // In a tile.
  int slice = keys;  // Of a tile's keys. One slice's exponentials hide in the next one's products.
  int held = 0;      // The queries' first dims stay in registers.
  int blocks;        // For which a multiprocessor's registers must suffice.

  OCTAVO_HOST_DEVICE constexpr int threads() const { return warps * warp_threads; }
  OCTAVO_HOST_DEVICE constexpr int rows_of_warp() const { return bands * warp_rows; }
  OCTAVO_HOST_DEVICE constexpr int rows() const { return warps * rows_of_warp(); }
};

struct Arguments {
  Problem problem;
  Schedule schedule;
  Divisor page_size;
};

template <Plan P>
struct Shared {
  using QueryTile = SwizzledTile<P.dtype, P.rows(), P.dim>;
  using KeyTile = SwizzledTile<P.dtype, P.keys, P.dim>;

  QueryTile queries;
  KeyTile keys;
  KeyTile values;
  Work works[3];  // The item before, this one and the next.
};

}  // namespace octavo::attention::cuda::mma
