// From a warp's scores to its weights P, and from the weights' gradient dP to the scores',
//
//   dS = P (dP - dot(out, its gradient)),
//
// with soft cap, ALiBi, mask and dropout. The scale, and dropout's correction of P, are left to the
// finished gradients. A fragment's rows may be keys or queries: a layout says which.
#pragma once

#include "attention/cuda/backward/schedule.cuh"
#include "attention/cuda/scores.cuh"

namespace octavo::attention::cuda {

// Fragments are worked on in runs of 16 columns, of which a thread has 8 values.
inline constexpr int run_columns = 16;
inline constexpr int run_values = 8;
using Run = Fragment<run_columns>;

// Whether a call needs more than a mask and a positive scale.
inline bool modifies_gradients(const Problem& problem) {
  return problem.softcap > 0 || problem.alibi_slopes.data != nullptr ||
         problem.dropout.probability > 0 || !(problem.scale > 1e-30F);
}

// A warp's 16 keys, against `Columns` queries of a tile.
template <int Queries, int Columns = Queries>
struct KeysByQueries {
  const Problem& problem;
  const Sequence& sequence;
  const RowStatistics<Queries>& statistics;
  int first_key;
  int first_query;
  int skipped = 0;  // The tile's queries before the first: whole runs.

  static constexpr int fetched_runs = 4;
  float4 fetched[fetched_runs];
  int fetched_log_sums = 0;  // These counts are known to the compiler.
  int fetched_dots = 0;

  // Columns that start at one of these queries need no mask.
  static OCTAVO_DEVICE Range plain_starts(const Problem& problem, const Sequence& sequence,
                                          int first_key) {
    if (first_key + warp_rows > sequence.keys) return {0, 0};
    const int diagonal = first_key - sequence.position(0);
    return {diagonal + warp_rows - 1 - problem.window_right,
            diagonal + problem.window_left - Columns + 2};
  }

  OCTAVO_DEVICE Range visible_columns(int half) const {
    const int key = first_key + row_of_half(half);
    if (key >= sequence.keys) return {0, 0};
    const int diagonal = key - sequence.position(first_query);
    return {diagonal - problem.window_right, diagonal + problem.window_left + 1};
  }

  // From the thread's first row to its first column.
  OCTAVO_DEVICE int distance() const {
    return sequence.position(first_query + first_column()) - first_key - row_of_half(0);
  }

  OCTAVO_DEVICE Run log_sums(int run) const {
    return spread(run < fetched_log_sums ? fetched[run] : read(statistics.log_sums, run));
  }

  OCTAVO_DEVICE Run dots(int run) const {
    return spread(run < fetched_dots ? fetched[run] : read(statistics.dots, run));
  }

  // A load from shared memory waits for hundreds of cycles while the tensor cores read both
  // operands from there. So one of these should come before the product that the loads belong to.
  OCTAVO_DEVICE void fetch_log_sums() { fetched_log_sums = fetch(statistics.log_sums); }
  OCTAVO_DEVICE void fetch_dots() { fetched_dots = fetch(statistics.dots); }

  OCTAVO_DEVICE uint32_t random_bits(int half, int column) const {
    return dropout_bits(statistics.dropout[skipped + first_column() + column],
                        first_key + row_of_half(half));
  }

  OCTAVO_DEVICE float4 read(const float* values, int run) const {
    return reinterpret_cast<const float4*>(values + skipped)[4 * run + lane() % 4];
  }

  static OCTAVO_DEVICE Run spread(float4 own) {
    return {own.x, own.y, own.x, own.y, own.z, own.w, own.z, own.w};
  }

  OCTAVO_DEVICE int fetch(const float* values) {
#pragma unroll
    for (int run = 0; run < fetched_runs; ++run) fetched[run] = read(values, run);
    return fetched_runs;
  }
};

// The statistics of a thread's two rows.
struct OwnStatistics {
  float log_sums[2];
  float dots[2];
  DropoutRow dropout[2];
};

// A warp's 16 queries, against a tile of keys.
template <int Keys>
struct QueriesByKeys {
  const Problem& problem;
  const Sequence& sequence;
  const OwnStatistics& statistics;
  int first_query;
  int first_key;

  static OCTAVO_DEVICE Range plain_starts(const Problem& problem, const Sequence& sequence,
                                          int first_query) {
    const int top = sequence.position(first_query);
    return {top + warp_rows - 1 - problem.window_left,
            min(top + problem.window_right + 1, sequence.keys) - Keys + 1};
  }

  OCTAVO_DEVICE Range visible_columns(int half) const {
    const int position = sequence.position(first_query + row_of_half(half));
    return {max(position - problem.window_left, 0) - first_key,
            min(position + problem.window_right + 1, sequence.keys) - first_key};
  }

  OCTAVO_DEVICE int distance() const {
    return first_key + first_column() - sequence.position(first_query + row_of_half(0));
  }

  OCTAVO_DEVICE Run log_sums(int) const { return spread(statistics.log_sums); }
  OCTAVO_DEVICE Run dots(int) const { return spread(statistics.dots); }

  OCTAVO_DEVICE uint32_t random_bits(int half, int column) const {
    return dropout_bits(statistics.dropout[half], first_key + first_column() + column);
  }

  static OCTAVO_DEVICE Run spread(const float (&own)[2]) {
    return {own[0], own[0], own[1], own[1], own[0], own[0], own[1], own[1]};
  }
};

template <DType Type, int Columns, bool Modified, class Layout>
class ScoreGradients {
 public:
  using Scores = Fragment<Columns>;
  using Packed = PackedFragment<Type, Columns>;

  OCTAVO_DEVICE ScoreGradients(const Layout& layout, bool masked, float slope)
      : layout_(layout), masked_(masked), slope_(slope) {}

  OCTAVO_DEVICE Layout& layout() { return layout_; }

  static constexpr int runs = Columns / run_columns;

  // Packs the weights that multiplied the values, and leaves in `scores` what `differentiate`
  // needs.
  OCTAVO_DEVICE void weigh(Scores& scores, Packed& weights) const {
    start_weighing(scores);
#pragma unroll
    for (int run = 0; run < runs; ++run) finish_weighing(scores, weights, run);
  }

  OCTAVO_DEVICE void differentiate(const Scores& weighed, Scores& gradient, Packed& packed) const {
#pragma unroll
    for (int run = 0; run < runs; ++run) differentiate(weighed, gradient, packed, run);
  }

  // The two parts of `weigh`. The first needs no further registers.
  OCTAVO_DEVICE void start_weighing(Scores& scores) const {
    if constexpr (!Modified) {
      exponentiate(scores);
    } else if (problem().softcap > 0) {
      const float inner = __fdividef(problem().scale, problem().softcap);
#pragma unroll
      for (int i = 0; i < scores.size; ++i) scores[i] = fast_tanh(scores[i] * inner);
    }
  }

  OCTAVO_DEVICE void finish_weighing(Scores& scores, Packed& weights, int run) const {
    if constexpr (Modified) {
      weigh_modified(scores, weights, run);
      if (problem().dropout.probability > 0) drop(scores, weights, run);
    } else {
#pragma unroll
      for (int i = run * run_values; i < (run + 1) * run_values; ++i) {
        pack_up_to(weights, scores, i);
      }
    }
  }

  // Turns the weights' gradient into the scores', and packs it.
  OCTAVO_DEVICE void differentiate(const Scores& weighed, Scores& gradient, Packed& packed,
                                   int run) const {
    if (Modified && problem().dropout.probability > 0) {
      const float correction = fast_reciprocal(1 - problem().dropout.probability);
#pragma unroll
      for (int i = run * run_values; i < (run + 1) * run_values; ++i) {
        gradient[i] = weighed[i] > 0 ? gradient[i] * correction : 0;
      }
    }
    const Run dots = layout_.dots(run);
#pragma unroll
    for (int i = run * run_values; i < (run + 1) * run_values; ++i) {
      const float weight = Modified ? fabsf(weighed[i]) : weighed[i];
      gradient[i] = weight * (gradient[i] - dots[i % run_values]);
      pack_up_to(packed, gradient, i);
    }
  }

 private:
  OCTAVO_DEVICE const Problem& problem() const { return layout_.problem; }

  // Zeroes the hidden weights among `Count` columns from `first` on, even infinite ones.
  template <int Count>
  OCTAVO_DEVICE void mask(Scores& scores, int first) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Range columns = layout_.visible_columns(half);
      const uint32_t visible = columns_before<Count>(columns.end - first) &
                               ~columns_before<Count>(columns.begin - first);
#pragma unroll
      for (int bit = 0; bit < Count / 4; ++bit) {
        float& score = scores[first / 2 + bit / 2 * 4 + half * 2 + bit % 2];
        score = (visible & (1U << bit)) != 0 ? score : 0;
      }
    }
  }

  // Masking last also keeps the assembler from putting these off until the next product has ended.
  OCTAVO_DEVICE void exponentiate(Scores& scores) const {
    const float factor = problem().scale * log2_e;
    Run log_sums;
#pragma unroll
    for (int i = 0; i < scores.size; ++i) {
      if (i % run_values == 0) log_sums = layout_.log_sums(i / run_values);
      scores[i] = fast_exp2(fmaf(scores[i], factor, -log_sums[i % run_values]));
    }
    if (masked_) [[unlikely]]
      mask<Columns>(scores, 0);
  }

  // Leaves each weight times the soft cap's derivative.
  OCTAVO_DEVICE void weigh_modified(Scores& scores, Packed& weights, int run) const {
    const float cap = problem().softcap;
    const float factor = (cap > 0 ? cap : problem().scale) * log2_e;
    const float bend = cap > 0 ? -1 : 0;
    const float slope = slope_ * log2_e;
    const float distance = layout_.distance();
    const Run log_sums = layout_.log_sums(run);
    Scores powers;
#pragma unroll
    for (int i = run * run_values; i < (run + 1) * run_values; ++i) {
      const float further = scores.column_of(i) - 8 * scores.half_of(i);
      const float bias = fmaf(-slope, fabsf(distance + further), -log_sums[i % run_values]);
      powers[i] = fast_exp2(fmaf(scores[i], factor, bias));
    }
    if (masked_) [[unlikely]]
      mask<run_columns>(powers, run * run_columns);
#pragma unroll
    for (int i = run * run_values; i < (run + 1) * run_values; ++i) {
      pack_up_to(weights, powers, i);
      scores[i] = powers[i] * fmaf(bend * scores[i], scores[i], 1);
    }
  }

  // A negative sign tells `differentiate` which weights were dropped.
  OCTAVO_DEVICE void drop(Scores& weighed, Packed& weights, int run) const {
    const uint32_t threshold = dropout_threshold(problem().dropout);
#pragma unroll
    for (int i = run * run_values; i < (run + 1) * run_values; ++i) {
      if (layout_.random_bits(weighed.half_of(i), weighed.column_of(i)) < threshold) {
        weighed[i] = -weighed[i];
        weights.words[i / 2] &= i % 2 == 0 ? 0xffff0000 : 0x0000ffff;
      }
    }
  }

  Layout layout_;
  const bool masked_;
  const float slope_;
};

}  // namespace octavo::attention::cuda
