// The small kernels that do what spare warps do on Hopper: finding items, and rounding sums.
#pragma once

#include "attention/cuda/backward/passes.cuh"

namespace octavo::attention::cuda::mma::backward {

// Every 8 rows of the sums are interleaved. A warp's lanes then reach
// 128 consecutive bytes with each value of a fragment.
OCTAVO_DEVICE constexpr int64_t interleaved_sum(uint64_t row, uint32_t column, int columns) {
  return row / 8 * 8 * columns + (column / 8 * 64 + column % 2 * 32 + row % 8 * 4 + column % 8 / 2);
}

// Takes memory for the schedule's items, and queues the kernel that describes them there.
const GradientWork* list_items(const Problem& problem, const Scratch& scratch,
                               const GradientSchedule& schedule, const Target& target);

// Queues the kernel that scales and rounds finished sums in the order of interleaved_sum.
void round_interleaved_sums(const BackwardProblem& problem, const Scratch& scratch, int sum_columns,
                            const Target& target);

}  // namespace octavo::attention::cuda::mma::backward
