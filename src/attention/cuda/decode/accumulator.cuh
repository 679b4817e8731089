// A warp's arithmetic: 16 rows against 16 keys at a time.
#pragma once

#include "attention/cuda/decode/plan.cuh"
#include "attention/cuda/mma/instructions.cuh"
#include "attention/cuda/softmax.cuh"

namespace octavo::attention::cuda::decode {

template <Plan P>
class Accumulator {
 public:
  // The warp has the block's rows from `first_row` on.
  OCTAVO_DEVICE Accumulator(const Rows& rows, int first_row)
      : problem_(rows.args.problem), end_(rows.piece.keys.end) {
    const Sequence& sequence = rows.piece.sequence;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = min(first_row + row_of_half(half), rows.count() - 1);
      positions_[half] = sequence.position(rows.query(row));
      slopes_[half] = problem_.alibi_slopes.at(rows.piece.index, rows.head(row), 0);
    }
    plain_ = {sequence.position(sequence.queries - 1) - problem_.window_left,
              min(sequence.position(0) + problem_.window_right + 1, end_)};
    softmax_.start((modifies_scores() ? 1 : problem_.scale) * log2_e);
  }

  // Addresses are those of 16 rows in shared memory.
  OCTAVO_DEVICE void read_queries(uint32_t queries) {
#pragma unroll
    for (int step = 0; step < P.dim / 16; ++step) {
      load_matrices(query_.words + 4 * step,
                    queries + chunk_offset<P>(lane() % 16, 2 * step + lane() / 16));
    }
  }

  OCTAVO_DEVICE void add(uint32_t keys, uint32_t values, int first_key) {
    Fragment<step_keys> scores{};
    uint32_t words[4];
#pragma unroll
    for (int step = 0; step < P.dim / 16; ++step) {
      load_matrices(
          words, keys + chunk_offset<P>(lane() % 8 + lane() / 16 * 8, 2 * step + lane() / 8 % 2));
      mma::multiply_add<P.dtype>(scores.values, query_.words + 4 * step, words);
      mma::multiply_add<P.dtype>(scores.values + 4, query_.words + 4 * step, words + 2);
    }
    if (modifies_scores()) modify(scores, first_key);
    if (first_key < plain_.begin || first_key + step_keys > plain_.end) mask(scores, first_key);

    PackedFragment<P.dtype, step_keys> weights;
    if (!started_ || !softmax_.try_add(scores, weights, [] {})) {
      float rescale[2];
      softmax_.add(scores, weights, rescale);
      out_.scale_rows(rescale);
      started_ = true;
    }
#pragma unroll
    for (int step = 0; step < P.dim / 16; ++step) {
      load_matrices_transposed(words,
                               values + chunk_offset<P>(lane() % 16, 2 * step + lane() / 16));
      mma::multiply_add<P.dtype>(out_.values + 8 * step, weights.words, words);
      mma::multiply_add<P.dtype>(out_.values + 8 * step + 4, weights.words, words + 2);
    }
  }

  // Writes the warp's first `count` rows as a partial result.
  OCTAVO_DEVICE void write(float* partial, int count) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const RowTotal total = softmax_.total(half, softmax_.sum(half));
      if (row_of_half(half) >= count) continue;
      float* row = partial + row_of_half(half) * P.partial_floats();
#pragma unroll
      for (int i = 2 * half; i < out_.size; i += 4) {
        *reinterpret_cast<float2*>(row + first_column() + out_.column_of(i)) = {out_[i],
                                                                                out_[i + 1]};
      }
      if (first_column() == 0) *reinterpret_cast<float2*>(row + P.dim) = {total.sum, total.power};
    }
  }

 private:
  // Otherwise the softmax applies the scale for free, which needs a positive one.
  OCTAVO_DEVICE bool modifies_scores() const {
    return problem_.softcap > 0 || problem_.alibi_slopes.data != nullptr ||
           !(problem_.scale > 1e-30F);
  }

  // From the row's position to the key of a score.
  OCTAVO_DEVICE int distance(int index, int first_key) const {
    using Scores = Fragment<step_keys>;
    return first_key + first_column() + Scores::column_of(index) -
           positions_[Scores::half_of(index)];
  }

  OCTAVO_DEVICE void modify(Fragment<step_keys>& scores, int first_key) const {
    float factor = problem_.scale;
    if (const float cap = problem_.softcap; cap > 0) {
      const float inner = __fdividef(factor, cap);
#pragma unroll
      for (int i = 0; i < scores.size; ++i) scores[i] = fast_tanh(scores[i] * inner);
      factor = cap;
    }
#pragma unroll
    for (int i = 0; i < scores.size; ++i) {
      scores[i] = scores[i] * factor - slopes_[scores.half_of(i)] * abs(distance(i, first_key));
    }
  }

  OCTAVO_DEVICE void mask(Fragment<step_keys>& scores, int first_key) const {
#pragma unroll
    for (int i = 0; i < scores.size; ++i) {
      const int ahead = distance(i, first_key);
      const bool visible = ahead >= -problem_.window_left && ahead <= problem_.window_right &&
                           first_key + first_column() + scores.column_of(i) < end_;
      if (!visible) scores[i] = -infinity;
    }
  }

  const Problem& problem_;
  const int end_;
  Range plain_;  // The keys that every row sees.
  int positions_[2];
  float slopes_[2];
  bool started_ = false;
  PackedFragment<P.dtype, P.dim> query_;
  Fragment<P.dim> out_{};
  OnlineSoftmax<P.dtype, step_keys> softmax_;
};

}  // namespace octavo::attention::cuda::decode
