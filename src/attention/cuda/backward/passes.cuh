// The small kernels that come before and after the products of a backward pass.
#pragma once

#include "attention/cuda/backward/schedule.cuh"
#include "attention/cuda/runtime.h"

namespace octavo::attention::cuda {

// How a back end cuts the work.
struct GradientTiling {
  int query_rows;  // Of the tiles that stream past the keys. A multiple of 16.
  int key_rows;
  int sum_columns;  // 0 if the queries have a pass of their own.
};

// How a kernel's blocks take their items.
struct Dealing {
  bool holds_keys;  // Or else queries.
  int held_rows;
  bool ordered;  // Shares of the queries' gradient are added in the order of their keys.
  int blocks;    // That run at once.
};

// With room for a last tile's rows past the end, and for whole groups of interleaved rows.
inline size_t sums_bytes(const Problem& problem, const GradientTiling& tiling) {
  const size_t rows = size_t{1} * problem.batch * problem.query_tokens * problem.heads;
  return (rows + tiling.query_rows + 8) * tiling.sum_columns * sizeof(float);
}

// Takes the scratch memory, and queues the kernel that fills in its statistics, tickets and
// counters. It leaves the sums as they are.
Scratch prepare_gradients(const BackwardProblem& problem, const GradientTiling& tiling,
                          const Target& target);

// Throws if the items are too many.
GradientSchedule schedule_gradients(const Problem& problem, const Scratch& scratch,
                                    const Dealing& dealing);

// Queues what the call needs of these: adding up the parts of key heads, zeros for the tokens that
// take no part in any score, and the sinks' gradient.
void finish_gradients(const BackwardProblem& problem, const Scratch& scratch, const Target& target);

}  // namespace octavo::attention::cuda
