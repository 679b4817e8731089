// Which calls are left to a forward kernel, and the kernel that appends and rotates ahead of it.
#include <algorithm>

#include "attention/cuda/decode/append.cuh"
#include "attention/cuda/decode/decode.h"
#include "attention/cuda/decode/share.cuh"
#include "attention/cuda/workspace.h"

namespace octavo::attention::cuda::decode {
namespace {

constexpr int prepare_threads = 256;
constexpr int64_t most_prepare_blocks = 1 << 20;

// Calls visit(sequence, token, head, chunk) for all of these. A block takes whole tokens.
template <class Visitor>
OCTAVO_DEVICE void for_each_chunk(int sequences, int tokens, int heads, int chunks, Visitor visit) {
  for (int64_t row = blockIdx.x; row < int64_t{sequences} * tokens; row += gridDim.x) {
    const int sequence = row / tokens;
    const int token = row % tokens;
    for (int64_t i = threadIdx.x; i < int64_t{heads} * chunks; i += prepare_threads) {
      visit(sequence, token, i / chunks, i % chunks);
    }
  }
}

template <DType Type>
__global__ void __launch_bounds__(prepare_threads)
    append_and_turn(const Problem problem, const Append append, const Operand<void> turned) {
  for_each_chunk(problem.batch, problem.appended_keys, problem.key_heads, appended_chunks(problem),
                 [&](int sequence, int token, int head, int chunk) {
                   append_chunk<Type>(problem, append, sequence, token, head, chunk);
                 });
  if (turned.data == nullptr) return;
  for_each_chunk(
      problem.batch, problem.query_tokens, problem.heads, problem.head_dim / chunk_dims,
      [&](int sequence, int token, int head, int chunk) {
        const auto& query = problem.query;
        auto* from = row_at(query.data, query.strides, sequence, token, head);
        auto* to = row_at(turned.data, turned.strides, sequence, token, head);
        const int angles = query_angle_row(append, cached_keys(problem, sequence), token);
        reinterpret_cast<uint4*>(to)[chunk] = turned_chunk<Type>(append, from, chunk, angles);
      });
}

}  // namespace

// A forward kernel is faster as soon as a quarter of its rows do useful work. It has about 128 on
// each multiprocessor, all of one head.
bool suits(const Problem& problem, const Target& target) {
  constexpr int forward_rows = 128;
  if (count_rows(problem) <= max_rows || problem.max_queries < forward_rows / 4) return true;
  const int64_t rows = int64_t{problem.batch} * problem.query_tokens * problem.heads;
  return problem.splits != 1 && rows < count_multiprocessors(target) * forward_rows / 4;
}

// An encoder has as many queries as keys, so all its batches stay with one kernel.
bool suits_uncached(const Problem& problem) {
  return problem.dtype != DType::float8_e4m3 && problem.dropout.probability == 0 &&
         problem.probabilities == nullptr && problem.max_queries <= warp_rows &&
         problem.max_keys > least_share * step_keys;
}

Problem prepare(const Problem& problem, const Append& append, const Target& target) {
  Problem rest = problem;
  Operand<void> turned{};
  int tokens = problem.appended_keys;
  if (append.cos != nullptr && problem.query_tokens > 0) {
    turned.strides =
        contiguous({problem.batch, problem.query_tokens, problem.heads, problem.head_dim});
    turned.data = target.workspace->take(problem.batch * turned.strides.batch * sizeof(uint16_t));
    rest.query = {turned.data, turned.strides};
    tokens = std::max(tokens, problem.query_tokens);
  }
  const auto blocks = std::min(int64_t{problem.batch} * tokens, most_prepare_blocks);
  if (blocks == 0) return rest;
  const auto kernel = problem.dtype == DType::float16 ? append_and_turn<DType::float16>
                                                      : append_and_turn<DType::bfloat16>;
  kernel<<<blocks, prepare_threads, 0, target.stream>>>(problem, append, turned);
  check(cudaGetLastError(), "launch the kernel that appends to the cache");
  return rest;
}

}  // namespace octavo::attention::cuda::decode
