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

template <DType Type, int Keys>
class OnlineSoftmax {
 public:
  using Scores = Fragment<Keys>;
  using Weights = PackedFragment<Type, Keys>;

  // `log2_factor` is positive, and turns scores into base-2 logits.
  OCTAVO_DEVICE void start(float log2_factor) {
    log2_factor_ = log2_factor;
    if constexpr (float8) integer_factor_ = uniform(log2_factor * (1024 * unit));
    reference_[0] = reference_[1] = -infinity;
    sum_[0] = sum_[1] = 0;
  }

  // False, in the whole warp, if the weights are unusable. They are written only after a call of
  // `free_weights`, which every warp makes at the same place.
  template <class Callback>
  OCTAVO_DEVICE bool try_add(const Scores& scores, Weights& weights, Callback free_weights) {
    if constexpr (float8) {
      return interpolate(scores, weights, free_weights);
    } else {
      float sums[2];
      free_weights();
      guess(scores, weights, sums);
      if (!is_safe(sums[0] + sums[1])) return false;
      accept(sums);
      return true;
    }
  }

  // The three steps of try_add in 16 bits, for a kernel that judges several fragments at once.
  template <int Some>
  OCTAVO_DEVICE void guess(const Fragment<Some>& scores, PackedFragment<Type, Some>& weights,
                           float (&sums)[2]) const {
    exponentiate(scores, bias_, weights, sums);
  }

  static OCTAVO_DEVICE bool is_safe(float sum_of_sums) {
    return !__any_sync(all_lanes, !(sum_of_sums <= largest_weight));
  }

  OCTAVO_DEVICE void accept(const float (&sums)[2]) {
    sum_[0] += sums[0];
    sum_[1] += sums[1];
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
    exponentiate(scores, bias, weights, sums);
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

  // In float8 the product with the values sums the weights, as they were rounded.
  static constexpr bool float8 = Type == DType::float8_e4m3;
  // The reference's weight is 2 to this power. Float8 ends at 448: with a 6 here, random scores
  // overflow in one tile of 40.
  static constexpr float reference_power = float8 ? 5 : 0;

  // For `interpolate`: the integers from 0 to 1023 stand for the float16s from under 2^-14 to 446.
  static constexpr uint32_t lowest_bits = 783;
  static constexpr uint32_t step_bits = 23;
  static constexpr float unit = 0x1p-24F / step_bits;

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

  template <int Some>
  OCTAVO_DEVICE void exponentiate(const Fragment<Some>& scores, const float (&bias)[2],
                                  PackedFragment<Type, Some>& weights, float (&sums)[2]) const {
    Fragment<Some> powers;
#pragma unroll
    for (int i = 0; i < scores.size; ++i) {
      const int half = scores.half_of(i);
      powers[i] = fast_exp2(fmaf(scores[i], log2_factor_, bias[half]));
      sums[half] = i == 2 * half ? powers[i] : sums[half] + powers[i];
      pack_up_to(weights, powers, i);
    }
  }

  // Float8's weights without the unit for exponentials, which is no faster than its products. False
  // if one is too large.
  //
  // A float16 whose bits are 1024 (x + 15) is 2^x, interpolated linearly between whole powers. That
  // is within 4%, where float8's own rounding is within 6%. Two values of x become integers in one
  // instruction, as subnormal float16s, and a product then spreads these over the range of float8.
  template <class Callback>
  OCTAVO_DEVICE bool interpolate(const Scores& scores, Weights& weights,
                                 Callback free_weights) const {
    constexpr uint32_t both = 0x10001;
    constexpr float mean_excess = 0.0575F;  // Of the interpolation, in powers of two.
    constexpr float offset = (1024 * (15 - mean_excess) - lowest_bits) * unit;
    const float bias[2] = {bias_[0] * (1024 * unit) + offset, bias_[1] * (1024 * unit) + offset};
    uint32_t seen = 0;
    uint32_t pairs[Scores::size / 2];
#pragma unroll
    for (int i = 0; i < scores.size; i += 2) {
      const float own_bias = bias[scores.half_of(i)];
      const uint32_t integers = pack_nonnegative(fmaf(scores[i], integer_factor_, own_bias),
                                                 fmaf(scores[i + 1], integer_factor_, own_bias));
      seen |= integers;
      pairs[i / 2] = integers * step_bits + lowest_bits * both;
    }
    free_weights();
#pragma unroll
    for (int word = 0; word < weights.size; ++word) {
      const int first = word / 2 * 4 + word % 2;  // As in pack_up_to.
      weights.words[word] = narrow_to_float8(pairs[first], pairs[first + 2]);
    }
    return !__any_sync(all_lanes, (seen & ~(1023 * both)) != 0);
  }

  float log2_factor_;
  float integer_factor_;
  float reference_[2];  // A score of the row, the same in the whole quad.
  float bias_[2];
  float sum_[2];  // Of this thread's columns.
};

}  // namespace octavo::attention::cuda
