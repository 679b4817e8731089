#include "encoder/cpu/biased_attention.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "attention/cpu/targets.h"
#include "encoder/cpu/kernels.h"
#include "encoder/safetensors.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "encoder/cpu/biased_attention.cc"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace octavo::encoder::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> f32;
constexpr size_t lanes = hn::MaxLanes(f32);
constexpr int queries_at_once = 8;

// out = left right. `left` is (queries_at_once, inner) with padded rows; `columns` is padded.
void product(const float* left, int inner, const float* right, size_t columns, float* out) {
  const size_t left_stride = padded(inner);
  for (size_t column = 0; column < columns; column += lanes) {
    hn::Vec<decltype(f32)> sums[queries_at_once];
    for (auto& sum : sums) sum = hn::Zero(f32);
    for (int step = 0; step < inner; ++step) {
      const auto factor = hn::Load(f32, right + step * columns + column);
#pragma GCC unroll 8
      for (int row = 0; row < queries_at_once; ++row) {
        sums[row] = hn::MulAdd(hn::Set(f32, left[row * left_stride + step]), factor, sums[row]);
      }
    }
    for (int row = 0; row < queries_at_once; ++row) {
      hn::Store(sums[row], f32, out + row * columns + column);
    }
  }
}

// Turns one query's scores into weights, and returns their sum.
float exponentiate(float* scores, int keys, float scale, const float* bias) {
  constexpr float negligible = -60;  // Lower ones would give slow, subnormal products.
  float highest = -INFINITY;
  for (int key = 0; key < keys; ++key) {
    scores[key] = scores[key] * scale + bias[key];
    highest = std::max(highest, scores[key]);
  }
  auto total = hn::Zero(f32);
  for (int key = 0; key < keys; key += lanes) {
    const auto shifted = hn::Load(f32, scores + key) - hn::Set(f32, highest);
    const auto weights = hn::IfThenElseZero(
        hn::FirstN(f32, keys - key), hn::Exp(f32, hn::Max(shifted, hn::Set(f32, negligible))));
    hn::Store(weights, f32, scores + key);
    total += weights;
  }
  return hn::GetLane(hn::SumOfLanes(f32, total));
}

void attend_head(const BiasedHead& head) {
  const size_t keys = padded(head.tokens);
  const size_t dim = padded(head.dim);
  Buffer<float> queries(keys * dim);
  Buffer<float> transposed_keys(dim * keys);
  Buffer<float> values(keys * dim);
  for (int token = 0; token < head.tokens; ++token) {
    const size_t at = token * head.stride;
    std::copy_n(head.query + at, head.dim, &queries[token * dim]);
    std::copy_n(head.value + at, head.dim, &values[token * dim]);
    for (int i = 0; i < head.dim; ++i) transposed_keys[i * keys + token] = head.key[at + i];
  }
  const float scale = 1 / std::sqrt(static_cast<float>(head.dim));
  Buffer<float> scores(queries_at_once * keys);
  Buffer<float> sums(queries_at_once * dim);
  for (int first = 0; first < head.tokens; first += queries_at_once) {
    const int rows = std::min(queries_at_once, head.tokens - first);
    product(&queries[first * dim], head.dim, transposed_keys.data(), keys, scores.data());
    float totals[queries_at_once];
    for (int row = 0; row < rows; ++row) {
      totals[row] = exponentiate(&scores[row * keys], head.tokens, scale, head.bias - first - row);
    }
    product(scores.data(), head.tokens, values.data(), dim, sums.data());
    for (int row = 0; row < rows; ++row) {
      float* out = head.out + (first + row) * head.stride;
      for (int i = 0; i < head.dim; ++i) out[i] = sums[row * dim + i] / totals[row];
    }
  }
}

}  // namespace
}  // namespace octavo::encoder::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo::encoder::cpu {
namespace {

// Half of the buckets are for later keys. In each half, distances under 8 have one each, and from
// there every doubling has two.
int bucket_of(int distance) {
  constexpr int half = distance_buckets / 2;
  constexpr int exact = half / 2;
  const int length = std::min(std::abs(distance), 128);
  const auto squared_ratio = static_cast<unsigned>(length * length / (exact * exact));
  const int bucket =
      length < exact ? length : exact + static_cast<int>(std::bit_width(squared_ratio)) - 1;
  return std::min(bucket, half - 1) + (distance > 0 ? half : 0);
}

}  // namespace

std::vector<std::vector<float>> biases_by_distance(const Model& model) {
  if (model.distance_bias.rows == 0) return {};
  std::vector<std::vector<float>> biases(model.shape.heads);
  std::vector<float> row(biases.size());
  for (int distance = -model.shape.max_tokens; distance <= model.shape.max_tokens; ++distance) {
    read_row(model.distance_bias, bucket_of(distance), row.data());
    for (size_t head = 0; head < biases.size(); ++head) biases[head].push_back(row[head]);
  }
  return biases;
}

void attend_with_bias(const BiasedHead& head) {
  OCTAVO_KERNEL(attention::instruction_set(), attend_head)(head);
}

}  // namespace octavo::encoder::cpu
#endif
