// The shape of one backward kernel, its arguments and its shared memory.
#pragma once

#include "attention/cuda/backward/schedule.cuh"
#include "attention/cuda/tile.cuh"

namespace octavo::attention::cuda::mma::backward {

struct Plan {
  int dim;  // Of keys and of values. Smaller dims are padded with zeros as they are loaded.
  int warps = 8;
  int keys;               // Of an item.
  int queries;            // Of a step.
  int score_columns;      // The queries whose scores a warp holds at once.
  bool modified = false;  // See modifies_gradients.
  DType dtype;

  OCTAVO_HOST_DEVICE constexpr int threads() const { return warps * warp_threads; }
};

struct Arguments {
  BackwardProblem problem;
  Scratch scratch;
  const GradientWork* works;
};

template <Plan P>
struct Shared {
  SwizzledTile<P.dtype, P.keys, P.dim> keys;
  SwizzledTile<P.dtype, P.queries, P.dim> queries;
  SwizzledTile<P.dtype, P.queries, P.dim> out_gradient;
  SwizzledTile<P.dtype, P.keys, P.queries> by_keys[2];  // dS, and then P.
  GradientWork work;
  RowStatistics<P.queries> statistics;
};

}  // namespace octavo::attention::cuda::mma::backward
