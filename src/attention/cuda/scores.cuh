// What happens to a tile of scores besides the softmax: soft cap, ALiBi, mask and dropout. These
// work on a warp's fragment, so they serve any kernel that uses the tensor cores.
#pragma once

#include <type_traits>

#include "attention/cuda/schedule.cuh"
#include "attention/cuda/warp.cuh"
#include "attention/dropout.h"

namespace octavo::attention::cuda {

// A warp's 16 rows of a work item.
struct WarpRows {
  const Problem& problem;
  const Work& work;
  int first;  // Among the sequence's queries.

  OCTAVO_DEVICE int query(int half) const { return first + row_of_half(half); }
  OCTAVO_DEVICE bool exists(int half) const {
    return query(half) >= 0 && query(half) < work.sequence.queries;
  }
  OCTAVO_DEVICE int position(int half) const { return work.sequence.position(query(half)); }

  // Otherwise the softmax applies the scale for free, which needs a positive one.
  OCTAVO_DEVICE bool modifies_scores() const {
    return problem.softcap > 0 || problem.alibi_slopes.data != nullptr || !(work.scale > 1e-30F);
  }

  // Turns what modify_scores leaves into base-2 logits.
  OCTAVO_DEVICE float log2_factor() const { return (modifies_scores() ? 1 : work.scale) * log2_e; }

  // For `count` rows from the first, a tile within these keys needs nothing from this file.
  OCTAVO_DEVICE Range plain_keys(int count) const {
    if (modifies_scores() || problem.dropout.probability > 0) return {0, 0};
    const int top = work.sequence.position(first);
    return {top + count - 1 - problem.window_left,
            min(top + problem.window_right + 1, work.keys.end)};
  }
};

template <int Keys>
OCTAVO_DEVICE void modify_scores(Fragment<Keys>& scores, const WarpRows& rows, int first_key) {
  if (!rows.modifies_scores()) return;
  const float cap = rows.problem.softcap;
  float factor = rows.work.scale;
  if (cap > 0) {
    const float inner = __fdividef(factor, cap);
#pragma unroll
    for (int i = 0; i < scores.size; ++i) scores[i] = fast_tanh(scores[i] * inner);
    factor = cap;
  }
  const float slope = rows.work.slope;
  const float distance = rows.position(0) - first_key - first_column();
#pragma unroll
  for (int i = 0; i < scores.size; ++i) {
    const float nearer = scores.column_of(i) - 8 * scores.half_of(i);
    scores[i] = scores[i] * factor - slope * fabsf(distance - nearer);
  }
}

// One bit for each of a thread's columns, set for those before `column`.
template <int Keys>
OCTAVO_DEVICE auto columns_before(int column) {
  using Bits = std::conditional_t<Keys <= 128, uint32_t, uint64_t>;
  const int own = clamped(column - first_column(), 0, Keys);
  return static_cast<Bits>((uint64_t{1} << (own / 8 * 2 + min(own % 8, 2))) - 1);
}

// A bit mask costs one selection a score, where comparisons would cost three instructions.
template <int Keys>
OCTAVO_DEVICE void mask_scores(Fragment<Keys>& scores, const WarpRows& rows, int first_key) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int position = rows.position(half);
    const int begin = max(position - rows.problem.window_left, 0);
    const int end = min(position + rows.problem.window_right + 1, rows.work.keys.end);
    const auto visible =
        columns_before<Keys>(end - first_key) & ~columns_before<Keys>(begin - first_key);
#pragma unroll
    for (int bit = 0; bit < Keys / 4; ++bit) {
      float& score = scores[bit / 2 * 4 + half * 2 + bit % 2];
      score = (visible & (decltype(visible){1} << bit)) != 0 ? score : -infinity;
    }
  }
}

// Zeroes the dropped weights. The kept ones are scaled up with the finished row.
template <DType Type, int Keys>
OCTAVO_DEVICE void drop_weights(PackedFragment<Type, Keys>& weights, const WarpRows& rows,
                                int first_key) {
  static_assert(element_bytes(Type) == 2);
  const Dropout& dropout = rows.problem.dropout;
  if (dropout.probability == 0) [[likely]]
    return;
  const uint64_t stream = dropout_stream(dropout, rows.work.sequence_index, rows.work.head);
  const uint32_t threshold = dropout_threshold(dropout);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const DropoutRow row = dropout_row(stream, rows.query(half));
#pragma unroll
    for (int chunk = 0; chunk < Keys / 8; ++chunk) {
      const int key = first_key + first_column() + 8 * chunk;
      uint32_t& pair = weights.words[2 * chunk + half];
      if (dropout_bits(row, key) < threshold) pair &= 0xffff0000;
      if (dropout_bits(row, key + 1) < threshold) pair &= 0x0000ffff;
    }
  }
}

}  // namespace octavo::attention::cuda
