// Joins partial results: first those of a block's warps, then those of a sequence's parts.
//
// Parts merge in a tree. Whichever block is last to reach a node merges its children, always in the
// same order. So no block ever waits, and the result does not depend on who came last.
#pragma once

#include "attention/cuda/decode/plan.cuh"
#include "attention/cuda/output.cuh"

namespace octavo::attention::cuda::decode {

inline constexpr int fan_in_bits = 4;

// Counts up to `count` arrivals and back to zero. The last sees what the others wrote before.
OCTAVO_DEVICE bool arrives_last(uint32_t* counter, uint32_t count) {
  uint32_t before;
  asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
               : "=r"(before)
               : "l"(counter), "r"(count - 1)
               : "memory");
  return before == count - 1;
}

// Partial results at even distances, except that the first lies `first_shift` further on.
struct Partials {
  const float* origin;
  int stride;
  int count;
  int first_shift = 0;

  OCTAVO_DEVICE const float* at(int index, int offset) const {
    return origin + (offset + index * stride + (index == 0 ? first_shift : 0));
  }
};

// A lane's four dims of a row.
struct Merged {
  float4 values;
  RowTotal total;
};

// A warp merges the row at `offset`, of at most `Most` results. All loads are in flight together.
template <Plan P, int Most>
OCTAVO_DEVICE Merged merge_row(const Partials& partials, int offset, int dim) {
  // Each lane weighs one result. The last one stands in for those that are missing, with no weight.
  const int own = lane() % Most;
  const int last = partials.count - 1;
  const float2 total =
      *reinterpret_cast<const float2*>(partials.at(min(own, last), offset + P.dim));
  float4 values[Most];
#pragma unroll
  for (int i = 0; i < Most; ++i) {
    values[i] =
        i <= last ? *reinterpret_cast<const float4*>(partials.at(i, offset + dim)) : float4{};
  }
  float power = total.y;
#pragma unroll
  for (int mask = 1; mask < Most; mask *= 2) {
    power = fmaxf(power, __shfl_xor_sync(all_lanes, power, mask));
  }
  const float weight = own > last || power == -infinity ? 0 : fast_exp2(total.y - power);
  Merged merged{{}, {weight * total.x, power}};
#pragma unroll
  for (int mask = 1; mask < Most; mask *= 2) {
    merged.total.sum += __shfl_xor_sync(all_lanes, merged.total.sum, mask);
  }
#pragma unroll
  for (int i = 0; i < Most; ++i) {
    const float factor = __shfl_sync(all_lanes, weight, i);
    float4& sum = merged.values;
    sum = {fmaf(factor, values[i].x, sum.x), fmaf(factor, values[i].y, sum.y),
           fmaf(factor, values[i].z, sum.z), fmaf(factor, values[i].w, sum.w)};
  }
  return merged;
}

template <Plan P>
OCTAVO_DEVICE void write_result(const Rows& rows, int row, int dim, Merged merged) {
  const Problem& problem = rows.args.problem;
  const Sequence& sequence = rows.piece.sequence;
  const int token = sequence.first_query + rows.query(row);
  const int head = rows.head(row);
  if (problem.sinks.data != nullptr) {
    merged.total.add_sink(problem.sinks.at(rows.piece.index, head, 0));
  }
  const float factor = merged.total.factor();
  const float4 values = merged.values;
  *reinterpret_cast<uint2*>(row_at(problem.out, sequence.batch, token, head) + dim) = {
      pack<P.dtype>(values.x * factor, values.y * factor),
      pack<P.dtype>(values.z * factor, values.w * factor)};
  if (dim == 0 && problem.log_sum_exp != nullptr) {
    log_sum_exp_at(problem, sequence, rows.query(row), head) = merged.total.log_sum_exp();
  }
}

// Merges partial results into another, which may be one of them: a row stays with one warp, which
// writes its total last. If `into` is null, merges them into the call's output.
template <Plan P, int Most>
OCTAVO_DEVICE void merge(const Rows& rows, const Partials& partials, float* into) {
  constexpr int warp_dims = 4 * warp_threads;
  const int count = rows.count();
#pragma unroll 1
  for (int row = uniform<int>(threadIdx.x / warp_threads); row < count; row += P.warps) {
    const int offset = row * P.partial_floats();
#pragma unroll 1
    for (int first = (P.dim - 1) / warp_dims * warp_dims; first >= 0; first -= warp_dims) {
      const int dim = first + 4 * lane();
      const bool present = dim < rows.args.problem.value_dim;
      const Merged merged = merge_row<P, Most>(partials, offset, present ? dim : 0);
      __syncwarp();
      if (present && into == nullptr) {
        write_result<P>(rows, row, dim, merged);
      } else if (present) {
        *reinterpret_cast<float4*>(into + offset + dim) = merged.values;
        if (dim == 0) {
          *reinterpret_cast<float2*>(into + offset + P.dim) = {merged.total.sum,
                                                               merged.total.power};
        }
      }
    }
  }
}

// `warp_partials` holds 16 rows for each warp of the block.
template <Plan P>
OCTAVO_DEVICE void finish_piece(const Rows& rows, const float* warp_partials) {
  const Arguments& args = rows.args;
  const Piece& piece = rows.piece;
  const auto block_of = [&](int part) { return blockIdx.x + (part - piece.part) * args.members; };
  // A block may hold a later part of one sequence, and then the first part of another.
  const int floats = args.rows * P.partial_floats();
  const auto shift_of = [&](int part) { return part == 0 ? floats : 0; };
  const auto pair_of = [&](int part) { return args.partials + 2 * block_of(part) * floats; };
  const auto partial_of = [&](int part) { return pair_of(part) + shift_of(part); };
  merge<P, P.warps>(
      rows,
      {warp_partials, warp_rows * P.partial_floats() << args.row_bits, P.warps >> args.row_bits},
      piece.parts == 1 ? nullptr : partial_of(piece.part));
  __syncthreads();

  // A node's children each cover `span` parts, and lie where their first part's result did. It has
  // the counter of its second child's first block, which no other node of any sequence has.
#pragma unroll 1
  for (int level = 0; 1 << level < piece.parts; level += fan_in_bits) {
    const int span = 1 << level;
    const int width = span << fan_in_bits;
    const int first = piece.part & -width;
    const int count = (min(piece.parts - first, width) + span - 1) >> level;
    if (count == 1) continue;
    const Partials children{pair_of(first), 2 * span * args.members * floats, count,
                            shift_of(first)};
    float* into = width >= piece.parts ? nullptr : partial_of(first);
    const bool last =
        threadIdx.x == 0 && arrives_last(args.counters + block_of(first + span), count);
    if (!__syncthreads_or(last)) return;
    merge<P, 1 << fan_in_bits>(rows, children, into);
    __syncthreads();
  }
}

}  // namespace octavo::attention::cuda::decode
