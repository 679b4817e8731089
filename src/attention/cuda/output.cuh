// Finishes rows, and writes them from registers to global memory.
#pragma once

#include "attention/cuda/scores.cuh"
#include "attention/cuda/softmax.cuh"

namespace octavo::attention::cuda {

// Outputs have two bytes an element.
OCTAVO_DEVICE uint16_t* output_row(const Problem& problem, int batch, int token, int head) {
  const Strides& strides = problem.out.strides;
  return static_cast<uint16_t*>(problem.out.data) + batch * strides.batch + token * strides.token +
         head * strides.head;
}

OCTAVO_DEVICE float& log_sum_exp_at(const Problem& problem, int batch, int token, int head) {
  return problem.log_sum_exp[(int64_t{batch} * problem.heads + head) * problem.query_tokens + token];
}

// Divides the rows by their sums, and writes the log-sum-exp.
template <int Dim, class Softmax>
OCTAVO_DEVICE void normalize(Fragment<Dim>& out, const Softmax& softmax, const WarpRows& rows) {
  const Problem& problem = rows.problem;
  const Work& work = rows.work;
  float factors[2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const RowTotal total = softmax.total(half, work.sink);
    factors[half] = total.factor * work.out_scale;
    const int query = rows.query(half);
    if (problem.log_sum_exp != nullptr && first_column() == 0 && query < work.sequence.queries) {
      log_sum_exp_at(problem, work.sequence.batch, work.sequence.first_query + query, work.head) =
          total.log_sum_exp;
    }
  }
  out.scale_rows(factors);
}

// Neighbouring lanes swap a word, so that a quad writes whole 32-byte sectors.
template <DType Type, int Dim>
OCTAVO_DEVICE void store_rows(const Fragment<Dim>& out, const WarpRows& rows) {
  const Sequence& sequence = rows.work.sequence;
  const bool odd = lane() % 2 != 0;
  const int column = (odd ? 8 : 0) + (lane() & 2) * 2;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int query = rows.query(half);
    const int columns = query < sequence.queries ? rows.problem.value_dim - column : 0;
    uint16_t* row = column + output_row(rows.problem, sequence.batch, sequence.first_query + query,
                                        rows.work.head);
#pragma unroll
    for (int step = 0; step < Dim / 16; ++step) {
      const int i = 8 * step + 2 * half;
      const uint32_t left = pack<Type>(out[i], out[i + 1]);
      const uint32_t right = pack<Type>(out[i + 4], out[i + 5]);
      const uint32_t other = __shfl_xor_sync(all_lanes, odd ? left : right, 1);
      if (16 * step < columns) {
        *reinterpret_cast<uint2*>(row + 16 * step) = {odd ? other : left, odd ? right : other};
      }
    }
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
      auto* row = reinterpret_cast<uint4*>(output_row(problem, 0, token, head));
#pragma unroll 1
      for (int chunk = 0; chunk < problem.value_dim / 8; ++chunk) row[chunk] = {};
      if (problem.log_sum_exp != nullptr) log_sum_exp_at(problem, 0, token, head) = infinity;
    }
  }
}

}  // namespace octavo::attention::cuda
