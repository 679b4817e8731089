// What only C++ can reach: instruction sets, threads and the conversions of elements. The features
// are tested in Python, on every back end.
#include "octavo/attention.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "attention/cpu/instruction_sets.h"
#include "attention/elements.h"
#include "base/throws.h"

namespace octavo::attention {
namespace {

// Exactly as large as its shape, so that a sanitizer sees any access past it.
struct Buffer {
  DType dtype;
  Shape shape;
  int64_t count = shape.batch * shape.tokens * shape.heads * shape.dim;
  std::vector<uint8_t> bytes = std::vector<uint8_t>(count * element_bytes(dtype));

  Tensor<const void> input() const { return {bytes.data(), dtype, shape}; }
  Tensor<void> output() { return {bytes.data(), dtype, shape}; }
  float operator[](int64_t index) const { return read_element(dtype, bytes.data(), index); }
};

Buffer random_buffer(DType dtype, Shape shape, std::mt19937& random) {
  Buffer buffer{dtype, shape};
  std::normal_distribution<float> normal;
  for (int64_t index = 0; index < buffer.count; ++index) {
    write_element(dtype, buffer.bytes.data(), index, normal(random));
  }
  return buffer;
}

class RandomCall {
 public:
  RandomCall(unsigned seed, int most_tokens) : random_(seed) {
    const auto dtype = static_cast<DType>(seed % 3);
    const int dim = between(1, 70);
    const int keys = between(0, most_tokens);
    query_ = random_buffer(dtype, {2, between(1, most_tokens), 4, dim}, random_);
    key_ = random_buffer(dtype, {2, keys, 2, dim}, random_);
    value_ = random_buffer(dtype, {2, keys, 2, between(1, 40)}, random_);
    options_.causal = sometimes();
    if (sometimes()) options_.window = {between(-1, 80), between(-1, 80)};
    if (sometimes()) options_.softcap = 2;
    if (sometimes()) options_.alibi_slopes = {per_head_, 4};
    if (sometimes()) options_.sinks = {per_head_, 4};
    if (sometimes()) options_.dropout = {.probability = 0.3F, .seed = seed};
  }

  Buffer run(const Execution& execution) const {
    Shape shape = query_.shape;
    shape.dim = value_.shape.dim;
    Buffer out{query_.dtype, shape};
    forward(inputs(), {out.output()}, options_, execution);
    return out;
  }

  // Of the query, the key and the value.
  std::array<Buffer, 3> gradients(const Execution& execution) const {
    Shape shape = query_.shape;
    shape.dim = value_.shape.dim;
    std::mt19937 random;
    const Buffer out_gradient = random_buffer(query_.dtype, shape, random);
    Buffer out{query_.dtype, shape};
    std::vector<float> log_sum_exp(shape.batch * shape.heads * shape.tokens);
    const Outputs outputs{out.output(), log_sum_exp.data()};
    forward(inputs(), outputs, options_, execution);
    std::array results{query_, key_, value_};
    backward(inputs(), outputs,
             {out_gradient.input(), results[0].output(), results[1].output(), results[2].output()},
             options_, execution);
    return results;
  }

 private:
  Inputs inputs() const { return {query_.input(), key_.input(), value_.input()}; }
  int between(int low, int high) { return std::uniform_int_distribution{low, high}(random_); }
  bool sometimes() { return between(0, 2) == 0; }

  static constexpr float per_head_[] = {0.5F, 0.01F, 0.1F, 2};
  std::mt19937 random_;
  Buffer query_{}, key_{}, value_{};
  Options options_;
};

#if __has_include(<hwy/targets.h>)

// In units of the dtype's last place; for float32, of the accuracy rule's 1e-5.
float largest_error(const Buffer& out, const Buffer& exact) {
  const float unit = out.dtype == DType::float32   ? 1e-5F
                     : out.dtype == DType::float16 ? 0x1p-10F
                                                   : 0x1p-7F;
  float largest = 0;
  for (int64_t index = 0; index < out.count; ++index) {
    const float error =
        std::abs(out[index] - exact[index]) / std::max(1.0F, std::abs(exact[index]));
    if (!(error <= largest)) largest = std::isnan(error) ? INFINITY : error;
  }
  return largest / unit;
}

TEST(Attention, EveryInstructionSetAgreesWithTheReference) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    const RandomCall call{seed, 130};
    const Buffer exact = call.run({.backend = Backend::reference});
    for (const InstructionSet& set : instruction_sets()) {
      const ForcedInstructionSet forced{set};
      EXPECT_LE(largest_error(call.run({}), exact), 1)
          << "seed " << seed << " on " << hardware().instruction_set;
    }
  }
}

TEST(Attention, ThreadCountDoesNotChangeOneBit) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const RandomCall call{seed, 600};
    EXPECT_EQ(call.run({.threads = 1}).bytes, call.run({.threads = 7}).bytes) << "seed " << seed;
  }
}

TEST(Attention, GradientsOfEveryInstructionSetAgreeWithTheReference) {
  for (unsigned seed = 0; seed < 9; ++seed) {
    const RandomCall call{seed, 130};
    const auto exact = call.gradients({.backend = Backend::reference});
    for (const InstructionSet& set : instruction_sets()) {
      const ForcedInstructionSet forced{set};
      const auto gradients = call.gradients({});
      for (size_t index = 0; index < exact.size(); ++index) {
        EXPECT_LE(largest_error(gradients[index], exact[index]), 3)
            << "seed " << seed << ", gradient " << index << " on " << hardware().instruction_set;
      }
    }
  }
}

TEST(Attention, ThreadCountDoesNotChangeOneBitOfAGradient) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    const RandomCall call{seed, 600};
    const auto alone = call.gradients({.threads = 1});
    const auto shared = call.gradients({.threads = 7});
    for (size_t index = 0; index < alone.size(); ++index) {
      EXPECT_EQ(alone[index].bytes, shared[index].bytes) << "seed " << seed;
    }
  }
}

// One step of decoding over pages of 5 tokens, of which the last is full after it.
Buffer decode_step(unsigned seed, const Execution& execution) {
  constexpr int32_t pages = 400;
  std::mt19937 random{seed};
  const auto dtype = static_cast<DType>(seed % 3);
  const int dim = 20 + 22 * static_cast<int>(seed);
  const Buffer query = random_buffer(dtype, {1, 1, 4, dim}, random);
  const Buffer token = random_buffer(dtype, {1, 1, 1, dim}, random);
  Buffer keys = random_buffer(dtype, {pages, 5, 1, dim}, random);
  Buffer values = random_buffer(dtype, keys.shape, random);
  std::vector<int32_t> table(pages);
  std::iota(table.begin(), table.end(), 0);
  std::ranges::shuffle(table, random);
  const Cache cache{.key = keys.output(),
                    .value = values.output(),
                    .length = 5 * pages - 1,
                    .pages = Pages{table.data(), pages}};
  Buffer out = query;
  forward_cached(query.input(), cache, NewTokens{token.input(), token.input()}, {out.output()}, {},
                 execution);
  EXPECT_EQ(values[(table.back() * 5 + 4) * int64_t{dim}], token[0]);
  return out;
}

TEST(Attention, DecodingIsAccurateOnEveryInstructionSetAndThreadCount) {
  for (unsigned seed = 0; seed < 3; ++seed) {
    const Buffer exact = decode_step(seed, {.backend = Backend::reference});
    for (const InstructionSet& set : instruction_sets()) {
      const ForcedInstructionSet forced{set};
      const Buffer out = decode_step(seed, {.threads = 1});
      EXPECT_LE(largest_error(out, exact), 1)
          << "seed " << seed << " on " << hardware().instruction_set;
      EXPECT_EQ(decode_step(seed, {.threads = 7}).bytes, out.bytes) << "seed " << seed;
    }
  }
}

#endif

TEST(Attention, RefusesAGradientOfTheWrongShape) {
  Buffer in{DType::float32, {1, 4, 2, 8}};
  Buffer out = in;
  Buffer wrong{DType::float32, {1, 4, 1, 8}};
  std::array<float, 8> log_sum_exp{};
  const Gradients gradients{in.input(), out.output(), wrong.output(), out.output()};
  const Inputs inputs{in.input(), in.input(), in.input()};
  EXPECT_THAT([&] { backward(inputs, {out.output(), log_sum_exp.data()}, gradients); },
              Fails(Code::invalid_argument, "head count of gradients.key is 1"));
  EXPECT_THAT([&] { backward(inputs, {out.output()}, gradients); },
              Fails(Code::invalid_argument, "log_sum_exp is null"));
}

TEST(Attention, RefusesAnOutputOfTheWrongShape) {
  Buffer in{DType::float32, {1, 4, 2, 8}};
  Buffer out{DType::float32, {1, 3, 2, 8}};
  EXPECT_THAT([&] { forward({in.input(), in.input(), in.input()}, {out.output()}); },
              Fails(Code::invalid_argument, "token count of out is 3"));
}

TEST(Attention, RefusesKeyRangesPastTheKeys) {
  Buffer in{DType::float32, {1, 4, 2, 8}};
  Buffer out = in;
  const int32_t end = 5;
  const Inputs inputs{in.input(), in.input(), in.input(), {}, {.end = &end}};
  EXPECT_THAT([&] { forward(inputs, {out.output()}, {}, {.backend = Backend::reference}); },
              Fails(Code::invalid_argument, "keys from 0 up to 5"));
}

TEST(Elements, EveryFiniteHalfSurvivesAndTiesGoToEven) {
  for (uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const float value = from_float16(bits);
    const float tie = (value + from_float16(bits + 1)) / 2;
    ASSERT_EQ(to_float16(value), bits);
    ASSERT_EQ(to_float16(-value), bits | 0x8000);
    ASSERT_EQ(to_float16(tie), bits + bits % 2);
  }
  EXPECT_EQ(from_float16(0x3c00), 1);
  EXPECT_EQ(from_float16(to_float16(65520)), INFINITY);
  EXPECT_EQ(from_bfloat16(to_bfloat16(1 + 0x1p-8F)), 1);
  EXPECT_EQ(from_bfloat16(to_bfloat16(1 + 0x3p-8F)), 1 + 0x1p-6F);
  EXPECT_EQ(from_float8_e4m3(0x7e), 448);
  EXPECT_EQ(from_float8_e4m3(0x81), -0x1p-9F);
}

}  // namespace
}  // namespace octavo::attention
