// The online softmax of a thread's two rows.
//
// Any reference point gives the same softmax, as long as no weight overflows. So most tiles keep
// the reference that they find and never look for their maximum: they exponentiate, and the sum
// that they need anyway says whether that was safe. Only if not, or when a tile is masked, does the
// reference move to the maximum, with the rescaling that this entails.
#pragma once

#include "attention/cuda/warp.cuh"

namespace octavo::attention::cuda {

// The softmax's denominator is sum * 2^power.
struct RowTotal {
  float sum;
  float power;
  float share = 1;  // Of an accumulated weight, on that scale.

  // A row that sees no key stays empty.
  OCTAVO_DEVICE void add_sink(float logit) {
    const float excess = logit * log2_e - power;
    share = fast_exp2(fminf(-excess, 0));
    sum = sum == 0 ? 0 : sum * share + fast_exp2(fminf(excess, 0));
    power = fmaxf(power, logit * log2_e);
  }

  OCTAVO_DEVICE float factor() const { return sum == 0 ? 0 : share * fast_reciprocal(sum); }
  OCTAVO_DEVICE float log_sum_exp() const {
    return sum == 0 ? infinity : (power + __log2f(sum)) * ln_2;
  }
};

template <DType Type, int Keys, bool Summed, int Block, int Lag, int Poly>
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
  template <class Callback>
  OCTAVO_DEVICE bool try_add(const Scores& scores, Weights& weights, Callback free_weights) {
    float sums[2];
    exponentiate<Poly>(scores, bias_, weights, sums, free_weights);
    if (__any_sync(all_lanes, too_large(weights, sums))) return false;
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
      bias[half] = foldable ? reference_power - largest * log2_factor_ : reference_power;
      bias_[half] = foldable ? bias[half] : infinity;
      subtracted[half] = foldable ? 0 : shift;
    }
    if (__any_sync(all_lanes, subtracted[0] != 0 || subtracted[1] != 0)) {
#pragma unroll
      for (int i = 0; i < scores.size; ++i) scores[i] -= subtracted[scores.half_of(i)];
    }
    float sums[2];
    exponentiate<0>(scores, bias, weights, sums, [] {});
    sum_[0] = sum_[0] * rescale[0] + sums[0];
    sum_[1] = sum_[1] * rescale[1] + sums[1];
  }

  OCTAVO_DEVICE float sum(int half) const { return quad_sum(sum_[half]); }

  OCTAVO_DEVICE RowTotal total(int half, float sum) const {
    return {sum, reference_[half] * log2_factor_ - reference_power};
  }

 private:
  // Well inside float16's range.
  static constexpr float largest_weight = 0x1p12F;
  // score * factor + bias is one instruction, but the bias is rounded: by 2^-15 at most below this.
  // Rows with larger scores subtract first, and get an infinite bias, so that try_add fails.
  static constexpr float largest_bias = 0x1p10F;

  // The reference's weight is 2 to this power.
  static constexpr float reference_power = Type == DType::float8_e4m3 ? 6 : Summed ? 0 : -8;

  static OCTAVO_DEVICE bool too_large(const Weights& weights, const float (&sums)[2]) {
    if constexpr (Summed) return !(sums[0] + sums[1] <= largest_weight);
    constexpr bool float8 = Type == DType::float8_e4m3;
    uint32_t bits = 0;
#pragma unroll
    for (int i = 0; i < weights.size; ++i) bits |= weights.words[i] + (float8 ? 0x02020202 : 0);
    return (bits & (float8 ? 0x80808080 : 0x40004000)) != 0;
  }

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

  template <int Every, class Callback>
  OCTAVO_DEVICE void exponentiate(const Scores& scores, const float (&bias)[2], Weights& weights,
                                  float (&sums)[2], Callback free_weights) const {
    Scores powers;
#pragma unroll
    for (int i = 0; i < scores.size + Lag; ++i) {
      if (Block > 0 && i > 0 && i <= scores.size && i % (Block > 0 ? Block : 1) == 0) keep_order();
      if (i < scores.size) {
        const int half = scores.half_of(i);
        if (Every > 0 && i % (Every > 0 ? Every : 1) == Every - 1) {
          powers[i] = polynomial_exp2(scores[i], log2_factor_, bias[half]);
        } else {
          powers[i] = fast_exp2(scores[i] * log2_factor_ + bias[half]);
        }
      }
      const int done = i - Lag;
      if (done < 0) continue;
      if (done == 0) free_weights();
      const int half = scores.half_of(done);
      if (Summed) sums[half] = done == 2 * half ? powers[done] : ordered_add(sums[half], powers[done]);
      pack_up_to(weights, powers, done);
    }
  }

  float log2_factor_;
  float reference_[2];  // A score of the row, the same in the whole quad.
  float bias_[2];
  float sum_[2];  // Of this thread's columns.
};

}  // namespace octavo::attention::cuda
