#include <algorithm>
#include <stdexcept>

#include "attention/cuda/backward/passes.cuh"
#include "attention/cuda/backward/results.cuh"
#include "attention/cuda/workspace.h"

namespace octavo::attention::cuda {
namespace {

constexpr int prepare_threads = 256;
#if __CUDA_ARCH__ >= 900
constexpr int prepare_blocks = 6;  // On a multiprocessor.
#else
constexpr int prepare_blocks = 4;  // Turing holds no more threads.
#endif
constexpr int row_lanes = 8;  // Share a row's dot product.
constexpr int rows_at_once = prepare_threads / row_lanes;
// Items for each multiprocessor, below which the query heads of a key head are cut into parts.
constexpr int fewest_rounds = 3;
constexpr size_t scratch_alignment = 256;

template <DType Type>
OCTAVO_DEVICE float add_products(float sum, uint4 left, uint4 right) {
  const uint32_t words[][2] = {
      {left.x, right.x}, {left.y, right.y}, {left.z, right.z}, {left.w, right.w}};
#pragma unroll
  for (const auto& pair : words) {
    const float2 a = unpack_pair<Type>(pair[0]);
    const float2 b = unpack_pair<Type>(pair[1]);
    sum = fmaf(a.x, b.x, fmaf(a.y, b.y, sum));
  }
  return sum;
}

// From 2^24 on, float32 rounds a log-sum-exp by more than a weight can bear. Such a row gets no
// weights, where it could get infinite ones.
OCTAVO_DEVICE float to_log2(float log_sum_exp) {
  const float log_sum = log_sum_exp * log2_e;
  return fabsf(log_sum) > 0x1p24F ? infinity : log_sum;
}

OCTAVO_DEVICE void reset_counters(const Problem& problem, Counters& counters) {
  bool disordered = false;
  if (problem.query_offsets != nullptr) {
    for (int i = threadIdx.x; i < problem.sequences; i += blockDim.x) {
      disordered |= problem.query_offsets[i] > problem.query_offsets[i + 1] ||
                    problem.key_offsets[i] > problem.key_offsets[i + 1];
    }
  }
  const uint32_t first = __syncthreads_or(disordered) != 0 ? max_gradient_items : 0;
  if (threadIdx.x == 0) counters = {first, first, first};
}

// A block for each slot. Neighbouring blocks read the same tokens, and the last tokens come first,
// so that the L2 cache ends up with those that are needed next.
template <DType Type>
__global__ void __launch_bounds__(prepare_threads, prepare_blocks)
    prepare(const __grid_constant__ BackwardProblem gradients,
            const __grid_constant__ Scratch scratch, int key_rows) {
  let_next_kernel_start();
  const Problem& problem = gradients.forward;
  if (blockIdx.x == 0) reset_counters(problem, *scratch.counters);
  const TokenTiles& tiles = scratch.query_tiles;
  const uint32_t block = gridDim.x - 1 - blockIdx.x;
  const int head = block % problem.heads;
  const int index = tiles.owner_of(block / problem.heads);
  const int tile = block / problem.heads - tiles.first_of(index);
  const int slot = tiles.first_slot(index, head, problem.heads) - tile;
  const Sequence sequence = sequence_at(problem, index);
  const int first_query = tile * tiles.rows;
  const int first_token = sequence.first_query + first_query;
  const int rows = clamped(sequence.queries - first_query, 0, tiles.rows);
  float* const statistics = scratch.statistics_at(slot);

  const int own = threadIdx.x;
  const float log_sum_exp =
      own < rows ? log_sum_exp_at(problem, sequence, first_query + own, head) : infinity;

  const auto chunks_of = [&](const auto& tensor, int row) {
    return reinterpret_cast<const uint4*>(
        static_cast<const uint16_t*>(tensor.data) +
        row_offset(tensor.strides, sequence.batch, first_token + row, head));
  };
  for (int first_row = own / row_lanes; first_row < tiles.rows; first_row += 2 * rows_at_once) {
    float dots[2] = {};
    for (int chunk = own % row_lanes; chunk < problem.value_dim / 8; chunk += row_lanes) {
      uint4 outs[2] = {};
      uint4 changes[2] = {};
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const int row = first_row + i * rows_at_once;
        if (row < rows) {
          outs[i] = __ldcs(chunks_of(problem.out, row) + chunk);
          changes[i] = __ldg(chunks_of(gradients.out_gradient, row) + chunk);
        }
      }
#pragma unroll
      for (int i = 0; i < 2; ++i) dots[i] = add_products<Type>(dots[i], outs[i], changes[i]);
    }
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const float dot = quad_sum(dots[i] + __shfl_xor_sync(all_lanes, dots[i], 4));
      const int row = first_row + i * rows_at_once;
      if (own % row_lanes == 0 && row < tiles.rows) {
        statistics[tiles.rows + statistic_index(row)] = dot;
      }
    }
  }

  if (own < tiles.rows) {
    statistics[statistic_index(own)] = to_log2(log_sum_exp);
    if (problem.dropout.probability > 0) {
      reinterpret_cast<DropoutRow*>(statistics + 2 * tiles.rows)[own] =
          dropout_row(dropout_stream(problem.dropout, index, head), first_query + own);
    }
  }
  if (own == prepare_threads - 1 && scratch.tickets != nullptr) {
    const Range shares =
        rows > 0 ? contributors(problem, sequence, first_query, tiles.rows, key_rows) : Range{};
    const uint32_t expected = shares.end - shares.begin;
    scratch.tickets[slot] = {
        0, expected, expected > 0 ? rows : 0, first_sum_row(problem, sequence, head) + first_query,
        row_offset(gradients.query_gradient.strides, sequence.batch, first_token, head)};
  }
}

TokenTiles cut(const Problem& problem, const int32_t* offsets, int tokens, int rows, int heads) {
  int64_t total = int64_t{problem.sequences} * divide_up(tokens, rows);
  if (offsets != nullptr && total > 0) total = int64_t{tokens / rows} + problem.sequences;
  if (total * heads >= max_gradient_items) {
    throw std::runtime_error("one call must have fewer than 2^30 tiles of tokens, over all heads");
  }
  // Without tokens, packed sequences have no tiles either.
  return {total > 0 ? offsets : nullptr, tokens, problem.sequences, rows, static_cast<int>(total)};
}

TokenTiles cut_queries(const Problem& problem, int rows) {
  return cut(problem, problem.query_offsets, problem.query_tokens, rows, problem.heads);
}

TokenTiles cut_keys(const Problem& problem, int rows, int heads) {
  return cut(problem, problem.key_offsets, problem.key_tokens, rows, heads);
}

int count_parts(const Problem& problem, int key_rows, const Target& target) {
  const int sharing = problem.heads / problem.key_heads;
  if (sharing == 1) return 1;
  const int64_t items = int64_t{cut_keys(problem, key_rows, 1).total} * problem.key_heads;
  const int wanted = items > 0 ? fewest_rounds * count_multiprocessors(target) : 0;
  int parts = 1;
  while (parts < sharing && (sharing % parts != 0 || items * parts < wanted)) ++parts;
  return parts;
}

// Lays the scratch memory out from `base`, and returns its size.
size_t lay_out(Scratch& scratch, const Problem& problem, const GradientTiling& tiling,
               uintptr_t base) {
  size_t size = 0;
  const auto place = [&]<class T>(T*& pointer, size_t bytes) {
    pointer = reinterpret_cast<T*>(base + size);
    size += (bytes + scratch_alignment - 1) / scratch_alignment * scratch_alignment;
  };
  const size_t slots = scratch.slots;
  const size_t batch = problem.batch;
  place(scratch.counters, sizeof(Counters));
  place(scratch.statistics, slots * scratch.statistics_bytes);
  if (tiling.sum_columns > 0) {
    place(scratch.tickets, slots * sizeof(SumTicket));
    place(scratch.sums, sums_bytes(problem, tiling));
  }
  const auto place_parts = [&](Operand<void>& parts, int64_t dim) {
    const int64_t token = dim * problem.key_heads * scratch.parts;
    parts.strides = {.batch = token * problem.key_tokens, .token = token, .head = dim};
    place(parts.data, batch * parts.strides.batch * sizeof(uint16_t));
  };
  if (scratch.parts > 1) {
    place_parts(scratch.key_gradient, problem.head_dim);
    place_parts(scratch.value_gradient, problem.value_dim);
  }
  return size;
}

}  // namespace

GradientSchedule schedule_gradients(const Problem& problem, const Scratch& scratch,
                                    const Dealing& dealing) {
  const int heads = dealing.holds_keys ? problem.key_heads * scratch.parts : problem.heads;
  const TokenTiles tiles = dealing.holds_keys ? cut_keys(problem, dealing.held_rows, heads)
                                              : cut_queries(problem, dealing.held_rows);
  // An ordered share waits for the one before it. With many heads taking turns, that one's item has
  // started long enough ago. Much larger groups than these overflow an H100's L2 cache.
  const bool uneven = problem.window_right != unbounded;
  const int large_group = (uneven ? 2 : 1) * dealing.blocks;
  return {.tiles = tiles,
          .heads = heads,
          .items = tiles.total * heads,
          .group_items = dealing.ordered ? large_group : 1,
          .closing_items = uneven ? large_group : 0,
          .counter =
              dealing.holds_keys ? &scratch.counters->key_items : &scratch.counters->query_items};
}

Scratch prepare_gradients(const BackwardProblem& gradients, const GradientTiling& tiling,
                          const Target& target) {
  const Problem& problem = gradients.forward;
  const TokenTiles tiles = cut_queries(problem, tiling.query_rows);
  const int row_bytes =
      2 * sizeof(float) + (problem.dropout.probability > 0 ? sizeof(DropoutRow) : 0);
  Scratch scratch{.query_tiles = tiles,
                  .slots = tiles.total * problem.heads,
                  .statistics_bytes = tiles.rows * row_bytes,
                  .parts = 1,
                  .key_gradient = gradients.key_gradient,
                  .value_gradient = gradients.value_gradient};
  if (scratch.slots == 0) return scratch;
  scratch.parts = count_parts(problem, tiling.key_rows, target);
  void* memory = target.workspace->take(lay_out(scratch, problem, tiling, 0));
  lay_out(scratch, problem, tiling, reinterpret_cast<uintptr_t>(memory));

  const auto kernel =
      problem.dtype == DType::float16 ? prepare<DType::float16> : prepare<DType::bfloat16>;
  kernel<<<scratch.slots, prepare_threads, 0, target.stream>>>(gradients, scratch, tiling.key_rows);
  check(cudaGetLastError(), "launch the kernel that prepares the gradients");
  return scratch;
}

}  // namespace octavo::attention::cuda
