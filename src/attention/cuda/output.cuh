// The end of a row: its normalisation and its log-sum-exp.
#pragma once

#include "attention/cuda/rows.cuh"
#include "attention/cuda/scores.cuh"
#include "attention/cuda/softmax.cuh"

namespace octavo::attention::cuda {

// Writes the log-sum-exp, and gives the factors that turn the accumulated rows into the result.
template <class Softmax>
OCTAVO_DEVICE void finish_rows(float (&factors)[2], const Softmax& softmax, const float (&sums)[2],
                               const WarpRows& rows) {
  const Problem& problem = rows.problem;
  const Work& work = rows.work;
  RowTotal totals[2] = {softmax.total(0, sums[0]), softmax.total(1, sums[1])};
  if (problem.sinks.data != nullptr) {
    totals[0].add_sink(work.sink);
    totals[1].add_sink(work.sink);
  }
  factors[0] = totals[0].factor() * work.out_scale;
  factors[1] = totals[1].factor() * work.out_scale;
  const int half = lane() % 4;
  if (problem.log_sum_exp != nullptr && half < 2 && rows.exists(half)) {
    log_sum_exp_at(problem, work.sequence, rows.query(half), work.head) =
        half == 0 ? totals[0].log_sum_exp() : totals[1].log_sum_exp();
  }
}

// Gives zeros and +infinity to the tokens that no packed sequence covers. `threads` share the job.
OCTAVO_DEVICE void clear_unpacked_rows(const Problem& problem, int thread, int threads) {
  if (problem.query_offsets == nullptr) return;
  const Range packed = packed_queries(problem);
  const int covered = packed.end - packed.begin;
  for (int i = thread; i < problem.query_tokens - covered; i += threads) {
    const int token = i < packed.begin ? i : i + covered;
#pragma unroll 1
    for (int head = 0; head < problem.heads; ++head) {
      auto* row = reinterpret_cast<uint4*>(row_at(problem.out, 0, token, head));
#pragma unroll 1
      for (int chunk = 0; chunk < problem.value_dim / 8; ++chunk) row[chunk] = {};
      if (problem.log_sum_exp != nullptr) log_sum_exp_at(problem, {}, token, head) = infinity;
    }
  }
}

}  // namespace octavo::attention::cuda
