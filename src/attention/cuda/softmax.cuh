// The online softmax of a thread's two rows.
//
// Any reference point gives the same softmax, as long as no weight overflows. So most tiles keep
// the reference that they find and never look for their maximum: they exponentiate, and the sum
// that they need anyway says whether that was safe. Only if not, or when a tile is masked, does the
// reference move to the maximum, with the rescaling that this entails.
#pragma once

#include "attention/cuda/warp.cuh"

namespace octavo::attention::cuda {

struct RowTotal {
  float factor;  // Turns the accumulated row into the result.
  float log_sum_exp;
};

template <DType Type, int Keys>
class OnlineSoftmax {
 public:
  using Scores = Fragment<Keys>;
  using Weights = PackedFragment<Type, Keys>;

  // `log2_factor` is positive, and turns scores into base-2 logits.
  OCTAVO_DEVICE void start(float log2_factor) {
    log2_factor_ = log2_factor;
    reference_[0] = reference_[1] = -infinity;
    sum_[0] = sum_[1] = 0;
  }

  // False, in the whole warp, if the weights are unusable. The first `Early` scores are
  // exponentiated before `free_weights` is called, and `weights` is written only after it.
  template <int Early, int Poly, class Callback>
  OCTAVO_DEVICE bool try_add(const Scores& scores, Weights& weights, Callback free_weights) {
    float sums[2];
    exponentiate<Early, Poly>(scores, bias_, weights, sums, free_weights);
    if (__any_sync(all_lanes, !(sums[0] + sums[1] <= largest_weight))) return false;
    sum_[0] += sums[0];
    sum_[1] += sums[1];
    return true;
  }

  // Never fails. What earlier weights have produced must be multiplied by `rescale`.
  OCTAVO_DEVICE void add(Scores& scores, Weights& weights, float (&rescale)[2]) {
    float bias[2];
    float subtracted[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float largest = fmaxf(reference_[half], quad_max(row_max(scores, half)));
      const float shift = largest == -infinity ? 0 : largest;
      const bool foldable = fabsf(largest * log2_factor_) < largest_bias;
      rescale[half] = fast_exp2((reference_[half] - shift) * log2_factor_);
      reference_[half] = largest;
      bias[half] = foldable ? -largest * log2_factor_ : 0;
      bias_[half] = foldable ? bias[half] : infinity;
      subtracted[half] = foldable ? 0 : shift;
    }
    if (__any_sync(all_lanes, subtracted[0] != 0 || subtracted[1] != 0)) {
#pragma unroll
      for (int i = 0; i < scores.size; ++i) scores[i] -= subtracted[scores.half_of(i)];
    }
    float sums[2];
    exponentiate<0, 0>(scores, bias, weights, sums, [] {});
    sum_[0] = sum_[0] * rescale[0] + sums[0];
    sum_[1] = sum_[1] * rescale[1] + sums[1];
  }

  // `sink` is a natural logit, or minus infinity.
  OCTAVO_DEVICE RowTotal total(int half, float sink) const {
    const float sum = quad_sum(sum_[half]);
    const float reference = reference_[half] * log2_factor_;
    if (sum == 0) return {0, infinity};
    if (sink == -infinity) return {__fdividef(1, sum), (reference + __log2f(sum)) * ln_2};
    const float excess = sink * log2_e - reference;
    const float share = fast_exp2(fminf(-excess, 0));
    const float whole = sum * share + fast_exp2(fminf(excess, 0));
    return {__fdividef(share, whole), (fmaxf(reference, sink * log2_e) + __log2f(whole)) * ln_2};
  }

 private:
  // Well inside float16's range.
  static constexpr float largest_weight = 0x1p12F;
  // score * factor + bias is one instruction, but the bias is rounded: by 2^-15 at most below this.
  // Rows with larger scores subtract first, and get an infinite bias, so that try_add fails.
  static constexpr float largest_bias = 0x1p10F;

  static OCTAVO_DEVICE float row_max(const Scores& scores, int half) {
    float even = scores[2 * half];
    float odd = scores[2 * half + 1];
#pragma unroll
    for (int i = 4 + 2 * half; i < scores.size; i += 4) {
      even = fmaxf(even, scores[i]);
      odd = fmaxf(odd, scores[i + 1]);
    }
    return fmaxf(even, odd);
  }

  static OCTAVO_DEVICE float polynomial_exp2(float score, float factor, float bias) {
    const float unit = __saturatef(score * (factor / 252) + (bias / 252 + 0.5F));
    const float rounded = unit * 252 + (0x1.8p23F - 126);
    const float f = unit * 252 + ((0x1.8p23F - 126) - rounded);
    const float p = ((0.05517167F * f + 0.24261113F) * f + 0.69326097F) * f + 0.99992806F;
    return __int_as_float(__float_as_int(p) + (__float_as_int(rounded) << 23));
  }

  template <int Early, int Poly, class Callback>
  OCTAVO_DEVICE void exponentiate(const Scores& scores, const float (&bias)[2], Weights& weights,
                                  float (&sums)[2], Callback free_weights) const {
    Scores powers;
#pragma unroll
    for (int i = 0; i < scores.size; ++i) {
      if (i == Early) free_weights();
      const int half = scores.half_of(i);
      if (Poly > 0 && i % (Poly > 0 ? Poly : 1) == Poly - 1) {
        powers[i] = polynomial_exp2(scores[i], log2_factor_, bias[half]);
      } else {
        powers[i] = fast_exp2(scores[i] * log2_factor_ + bias[half]);
      }
      sums[half] = i == 2 * half ? powers[i] : sums[half] + powers[i];
    }
#pragma unroll
    for (int i = 0; i < weights.size; ++i) {
      weights.words[i] = pack<Type>(powers[2 * i], powers[2 * i + 1]);
    }
  }

  float log2_factor_;
  float reference_[2];  // A score of the row, the same in the whole quad.
  float bias_[2];
  float sum_[2];  // Of this thread's columns.
};

}  // namespace octavo::attention::cuda
