#include "attention/cuda/probabilities.h"

#include "attention/cuda/rows.cuh"
#include "attention/dropout.h"

namespace octavo::attention::cuda {
namespace {

constexpr int block_threads = 128;

OCTAVO_DEVICE float widen(DType dtype, uint16_t bits) {
  if (dtype == DType::bfloat16) return __uint_as_float(uint32_t{bits} << 16);
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

OCTAVO_DEVICE uint16_t narrow(DType dtype, float value) {
  return dtype == DType::bfloat16 ? pack<DType::bfloat16>(value, 0)
                                  : pack<DType::float16>(value, 0);
}

struct Row {
  Sequence sequence;
  int sequence_index;
  int head;
  int query;
};

__device__ float score(const Problem& problem, const Row& row, int key) {
  const Sequence& sequence = row.sequence;
  const uint16_t* left =
      row_at(problem.query, sequence.batch, sequence.first_query + row.query, row.head);
  const uint16_t* right = row_at(problem.key, sequence.batch, sequence.first_key + key,
                                 row.head / (problem.heads / problem.key_heads));
  float sum = 0;
  for (int dim = 0; dim < problem.head_dim; ++dim) {
    sum += widen(problem.dtype, left[dim]) * widen(problem.dtype, right[dim]);
  }
  sum = __fmul_rn(sum, problem.scale);
  if (problem.softcap > 0) sum = problem.softcap * tanhf(sum / problem.softcap);
  const float slope = problem.alibi_slopes.at(row.sequence_index, row.head, 0);
  return sum - slope * abs(sequence.position(row.query) - key);
}

__device__ void write_row(const Problem& problem, const Row& row, uint16_t* line) {
  const Range keys = visible_keys(problem, row.sequence, row.query, row.query);
  float largest = problem.sinks.at(row.sequence_index, row.head, -infinity);
  float sum = 1;
  for (int key = keys.begin; key < keys.end; ++key) {
    const float logit = score(problem, row, key);
    const float raised = fmaxf(largest, logit);
    sum = sum * expf(largest - raised) + expf(logit - raised);
    largest = raised;
  }
  const DropoutRow random =
      dropout_row(dropout_stream(problem.dropout, row.sequence_index, row.head), row.query);
  for (int key = keys.begin; key < min(keys.end, problem.max_keys); ++key) {
    const float weight = expf(score(problem, row, key) - largest) / sum;
    const bool dropped = dropout_bits(random, key) < dropout_threshold(problem.dropout);
    line[key] = narrow(problem.dtype, dropped ? -weight : weight);
  }
}

// A thread to a row.
__global__ void write_all_rows(const Problem problem, int64_t rows) {
  const int64_t index = int64_t{blockIdx.x} * block_threads + threadIdx.x;
  if (index >= rows) return;
  const int sequence = index / problem.max_queries / problem.heads;
  const Row row{sequence_at(problem, sequence), sequence,
                static_cast<int>(index / problem.max_queries % problem.heads),
                static_cast<int>(index % problem.max_queries)};
  if (row.query >= row.sequence.queries) return;
  write_row(problem, row, static_cast<uint16_t*>(problem.probabilities) + index * problem.max_keys);
}

}  // namespace

void write_probabilities(const Problem& problem, const Target& target) {
  int64_t rows = int64_t{problem.sequences} * problem.heads * problem.max_queries;
  const size_t bytes = rows * problem.max_keys * sizeof(uint16_t);
  if (bytes == 0) return;
  check(cudaMemsetAsync(problem.probabilities, 0, bytes, target.stream), "clear the probabilities");
  Problem copy = problem;
  void* parameters[] = {&copy, &rows};
  check(cudaLaunchKernel(reinterpret_cast<const void*>(write_all_rows),
                         (rows + block_threads - 1) / block_threads, block_threads, parameters, 0,
                         target.stream),
        "launch the kernel for probabilities");
}

}  // namespace octavo::attention::cuda
