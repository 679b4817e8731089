// The shape of one backward kernel, its arguments and its shared memory.
#pragma once

#include <cstddef>

#include "attention/cuda/backward/schedule.cuh"
#include "attention/cuda/tile.cuh"

namespace octavo::attention::cuda::mma::backward {

// How a block's warps divide a step.
enum class Teams {
  none,    // Each warp scores keys of its own, and sums both their gradients out of its registers.
  halves,  // P and dS pass through shared memory. Half of the warps sum dV, and the others dK.
  pairs,   // Besides, of two warps with the same keys, one computes S and the other dP.
};

struct Plan {
  int dim;  // Of keys and of values. Smaller dims are padded with zeros as they are loaded.
  int warps = 8;
  int keys;           // Of an item.
  int queries;        // Of a step.
  int score_columns;  // The queries whose scores a warp holds at once.
  Teams teams;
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
  SwizzledTile<P.dtype, P.keys, P.queries> by_keys[P.teams == Teams::none ? 1 : 2];  // dS, and P.
  float4 traded[2][P.teams == Teams::pairs ? P.threads() : 1];
  GradientWork work;
  RowStatistics<P.queries> statistics;

  // Without what only dropout needs, two blocks of dim 64 fit the 100 KiB of Ada.
  static constexpr int bytes() {
    return P.modified ? sizeof(Shared)
                      : offsetof(Shared, statistics) + offsetof(RowStatistics<P.queries>, dropout);
  }
};

}  // namespace octavo::attention::cuda::mma::backward
