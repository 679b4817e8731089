// All three gradients in one pass. A block holds a tile of keys, and the tiles of queries that see
// them stream by. Each is a step, in three parts, with keys as rows:
//
//   1. S = K Q^T,  P = weights(S),  dP = V dO^T,  dS = P (dP - dots).
//   2. dV += P dO,  dK += dS Q.
//   3. dS^T K is the block's share of the queries' gradient. The next Q and dO load meanwhile.
//
// Shared memory is scarce, so the values stay in registers.
#pragma once

#include <type_traits>

#include "attention/cuda/backward/score_gradients.cuh"
#include "attention/cuda/mma/backward/inputs.cuh"
#include "attention/cuda/mma/backward/share.cuh"

namespace octavo::attention::cuda::mma::backward {

template <Plan P>
class Item {
 public:
  OCTAVO_DEVICE Item(const Arguments& args, Shared<P>& shared)
      : args_(args), shared_(shared), step_{uniform(shared.work.last_tile)} {}

  OCTAVO_DEVICE void take_steps() {
    load_first();
    if (scores_keys()) score(0);
    int steps_left = uniform(work().steps);
#pragma unroll 1
    while (true) {
      if (scores_keys()) differentiate();
      if constexpr (halved) __syncthreads();

      Share<P> share(args_, shared_, step_, warp_);
      step_.advance(work().streamed_heads);
      Inputs<P> next(args_, shared_, step_, --steps_left > 0);
      if constexpr (halved) add_to_one_gradient();
      __syncthreads();

      next.start();
      share.multiply();
      next.await();

      share.clear_spare_rows();
      share.await_turn();
      if (steps_left == 0) {
        share.add(0, 1);
        return share.announce();
      }
      add_while_scoring(share);
      share.announce();
    }
  }

  OCTAVO_DEVICE void write_gradients() const {
    write_gradient(held_sums_[0], !halved || sums_values());
    if constexpr (!halved) write_gradient(held_sums_[1], false);
  }

 private:
  static constexpr bool halved = P.teams != Teams::none;
  static constexpr bool paired = P.teams == Teams::pairs;
  // Warps that share keys would each hold their values, so they do only when keys are few.
  static constexpr int score_column_warps =
      std::clamp(P.warps * warp_rows / P.keys, 1, P.queries / P.score_columns);
  using ScorePatch = Patch<P.keys, P.queries, P.score_columns, P.warps, score_column_warps>;
  using HeldPatch = std::conditional_t<!halved, Patch<P.keys, P.dim, 32, P.warps, 1>,
                                       SquarePatch<P.keys, P.dim, 32, P.warps / 2>>;
  static_assert(HeldPatch::warps == (halved ? P.warps / 2 : P.warps));

  using Layout = KeysByQueries<P.queries, P.score_columns>;
  using Rules = ScoreGradients<P.dtype, P.score_columns, P.modified, Layout>;

  OCTAVO_DEVICE const Problem& problem() const { return args_.problem.forward; }
  OCTAVO_DEVICE const GradientWork& work() const { return shared_.work; }
  OCTAVO_DEVICE const Sequence& sequence() const { return work().sequence; }
  OCTAVO_DEVICE bool sums_values() const { return warp_ < P.warps / 2; }
  OCTAVO_DEVICE bool holds_keys() const { return paired && warp_ % 2 == 0; }
  OCTAVO_DEVICE bool scores_keys() const {
    return ScorePatch::warps == P.warps || warp_ < ScorePatch::warps;
  }

  template <class Memory>
  OCTAVO_DEVICE auto* key_row(const Operand<Memory>& tensor, int key, int head) const {
    return row_at(tensor, sequence().batch, sequence().first_key + key, head);
  }

  OCTAVO_DEVICE void load_first() {
    const int first = work().first_held;
    TileCopy<decltype(shared_.keys), P.threads()> keys;
    keys.start(shared_.keys, key_row(problem().key, first, work().held_head),
               problem().key.strides.token, sequence().keys - first, problem().head_dim);
    Inputs<P> inputs(args_, shared_, step_, true);
    inputs.start();
    const int own = first + ScorePatch(warp_).first_row;
    const Operand<const void>& held = holds_keys() ? problem().key : problem().value;
    held_.load(key_row(held, own, work().held_head), held.strides.token, sequence().keys - own,
               holds_keys() ? problem().head_dim : problem().value_dim);
    keys.finish(shared_.keys);
    inputs.await();
  }

  template <class Work = Nothing>
  OCTAVO_DEVICE void score(int strip, Work meanwhile = {}) {
    const ScorePatch patch(warp_);
#pragma unroll
    for (auto& band : scores_[0]) band = {};
    if constexpr (paired) {
      scores_[1][0] = {};
      const auto& streamed = holds_keys() ? shared_.queries : shared_.out_gradient;
      accumulate<P.dtype, P.dim, P.score_columns>(scores_, held_, right<Depth::along>(streamed, 0),
                                                  meanwhile);
    } else {
      accumulate<P.dtype, P.dim>(
          scores_, left<Depth::along>(shared_.keys, patch.first_row),
          right<Depth::along>(shared_.queries, patch.first_column + strip * patch.strip_step),
          meanwhile);
    }
  }

  // One warp of a pair has two strips of S, and the other of dP. Each ends with both for one strip.
  OCTAVO_DEVICE void trade(Run& gradients) {
    static_assert(ScorePatch::bands == 1 && ScorePatch::strips == 1 && score_column_warps == 2);
    const Run first = scores_[0][0];
    const Run second = scores_[1][0];
    const Run given = choose(holds_keys(), second, first);
    shared_.traded[0][threadIdx.x] = {given[0], given[1], given[2], given[3]};
    shared_.traded[1][threadIdx.x] = {given[4], given[5], given[6], given[7]};
    __syncthreads();
    const float4 low = shared_.traded[0][threadIdx.x ^ warp_threads];
    const float4 high = shared_.traded[1][threadIdx.x ^ warp_threads];
    const Run taken{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    scores_[0][0] = choose(holds_keys(), first, taken);
    gradients = choose(holds_keys(), taken, second);
  }

  // Value by value, which keeps both in registers.
  static OCTAVO_DEVICE Run choose(bool condition, const Run& then, const Run& otherwise) {
    Run chosen;
#pragma unroll
    for (int i = 0; i < Run::size; ++i) chosen[i] = condition ? then[i] : otherwise[i];
    return chosen;
  }

  // Spreads the atomic additions over the next step's first product, which goes on while they
  // drain.
  OCTAVO_DEVICE void add_while_scoring(Share<P>& share) {
    if (!scores_keys()) return share.add(0, 1);
    score(0, [&](int part, int parts) {
      share.add(part, parts);
      __syncwarp();  // Keeps the assembler from gathering them again.
    });
  }

  // The first strip has been scored.
  OCTAVO_DEVICE void differentiate() {
    const ScorePatch patch(warp_);
    const int head = work().first_streamed_head + step_.head;
    const float slope = P.modified ? problem().alibi_slopes.at(work().sequence_index, head, 0) : 0;
#pragma unroll
    for (int strip = 0; strip < patch.strips; ++strip) {
      const int offset = strip * patch.strip_step;
      const int column = patch.first_column + offset;
      if (strip > 0) score(strip);
      Fragment<P.score_columns> gradients[1][patch.bands] = {};
      if constexpr (paired) {
        trade(gradients[0][0]);
      } else {
        accumulate<P.dtype, P.dim>(gradients, held_,
                                   right<Depth::along>(shared_.out_gradient, column));
      }
      HeldFactor<patch.bands, P.score_columns> weights;
      HeldFactor<patch.bands, P.score_columns> score_gradients;
#pragma unroll
      for (int band = 0; band < patch.bands; ++band) {
        const Rules rules = rules_at(patch.first_row + band * warp_rows, column, slope);
        typename Rules::Packed packed;
        rules.weigh(scores_[0][band], packed);
        if constexpr (!halved) {
          weights.set(band, packed);
        } else {
          store_strip(shared_.by_keys[1], patch, band * warp_rows, offset, packed);
        }
        rules.differentiate(scores_[0][band], gradients[0][band], packed);
        store_strip(shared_.by_keys[0], patch, band * warp_rows, offset, packed);
        score_gradients.set(band, packed);
      }
      if constexpr (!halved) {
        accumulate<P.dtype, P.score_columns, HeldPatch::strip_step>(
            held_sums_[0], weights, right<Depth::down>(shared_.out_gradient, 0).from(column));
        accumulate<P.dtype, P.score_columns, HeldPatch::strip_step>(
            held_sums_[1], score_gradients, right<Depth::down>(shared_.queries, 0).from(column));
      }
    }
  }

  OCTAVO_DEVICE Rules rules_at(int row, int column, float slope) const {
    const int first_key = work().first_held + row;
    const int first_query = step_.tile * P.queries + column;
    const Range plain = Layout::plain_starts(problem(), sequence(), first_key);
    return {{problem(), sequence(), shared_.statistics, first_key, first_query, column},
            first_query < plain.begin || first_query >= plain.end,
            slope};
  }

  OCTAVO_DEVICE void add_to_one_gradient() {
    const HeldPatch patch(warp_);
    const auto& by_queries = sums_values() ? shared_.out_gradient : shared_.queries;
    accumulate<P.dtype, P.queries, HeldPatch::strip_step>(
        held_sums_[0], left<Depth::along>(shared_.by_keys[sums_values() ? 1 : 0], patch.first_row),
        right<Depth::down>(by_queries, patch.first_column));
  }

  OCTAVO_DEVICE void write_gradient(const typename HeldPatch::Sums& sums, bool of_values) const {
    const HeldPatch patch(warp_);
    const Operand<void>& tensor =
        of_values ? args_.scratch.value_gradient : args_.scratch.key_gradient;
    const int dim = of_values ? problem().value_dim : problem().head_dim;
    const float correction = P.modified ? fast_reciprocal(1 - problem().dropout.probability) : 1;
    const float factor = of_values ? correction : problem().scale;
    const int first = work().first_held + patch.first_row;
    const int rows = sequence().keys - first;
    const int64_t stride = tensor.strides.token;
    uint16_t* origin = key_row(tensor, first, work().out_head) + patch.first_column;
#pragma unroll
    for (int band = 0; band < patch.bands; ++band) {
#pragma unroll
      for (int strip = 0; strip < patch.strips; ++strip) {
        const int column = strip * patch.strip_step;
        write_rows<P.dtype>(origin + band * warp_rows * stride + column, stride,
                            rows - band * warp_rows, dim - patch.first_column - column,
                            sums[strip][band], factor);
      }
    }
  }

  const Arguments& args_;
  Shared<P>& shared_;
  const uint32_t warp_ = uniform(threadIdx.x / warp_threads);
  StepCursor step_;
  HeldFactor<ScorePatch::bands, P.dim> held_;  // The values, unless it holds keys.
  Fragment<P.score_columns> scores_[paired ? 2 : 1][ScorePatch::bands];
  typename HeldPatch::Sums held_sums_[halved ? 1 : 2] = {};  // dV and dK, or one of them.
};

// Blocks may start in any order. Where one waits for another, they take their items as they start.
OCTAVO_DEVICE GradientWork take_item(const Arguments& args) {
  const uint32_t item =
      args.problem.deterministic ? atomicAdd(&args.scratch.counters->key_items, 1) : blockIdx.x;
  return item < gridDim.x ? args.works[item] : GradientWork{};
}

// A block for each item. The plan comes inside a type, because nvcc cannot launch a template over a
// struct's value.
template <class Instance>
__global__ void __launch_bounds__(Instance::plan.threads(), 1)
    differentiate(const __grid_constant__ Arguments args) {
  constexpr Plan P = Instance::plan;
  extern __shared__ __align__(128) uint8_t memory[];
  static_assert(sizeof(Shared<P>) <= most_shared_bytes);
  auto& shared = *reinterpret_cast<Shared<P>*>(memory);
  if (threadIdx.x == 0) shared.work = take_item(args);
  __syncthreads();
  if (uniform(shared.work.steps) == 0) return;
  Item<P> item(args, shared);
  item.take_steps();
  item.write_gradients();
}

}  // namespace octavo::attention::cuda::mma::backward
