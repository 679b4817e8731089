#include "encoder/cpu/kernels.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "base/error.h"
#include "encoder/cpu/biased_attention.h"
#include "encoder/safetensors.h"

// These keep addresses out of the tests' names.
namespace octavo {
void PrintTo(Precision precision, std::ostream* out) { *out << to_string(precision); }
namespace attention {
void PrintTo(const InstructionSet& set, std::ostream* out) { *out << set.name; }
}  // namespace attention
}  // namespace octavo

namespace octavo::encoder::cpu {
namespace {

using attention::InstructionSet;

// Runs once for each precision, on each instruction set that this processor has.
class CpuKernels : public testing::TestWithParam<std::tuple<InstructionSet, Precision>> {
 protected:
  // `in` has padded rows. The result starts as ones.
  Buffer<float> product(const Buffer<float>& in, const Linear& linear, Finish finish) const {
    const int columns = padded(linear.weight.columns);
    const int rows = static_cast<int>(in.size()) / columns;
    PackedRows packed;
    kernels.quantize(in.data(), rows, columns, packed);
    Buffer<float> out(rows * padded(linear.weight.rows), 1);
    kernels.multiply(packed, kernels.pack(linear), finish, out.data());
    return out;
  }

  Buffer<float> random_rows(int rows, int columns, int stride) {
    Buffer<float> values(rows * stride);
    for (int i = 0; i < rows * stride; ++i) values[i] = i % stride < columns ? normal(random) : 0;
    return values;
  }

  const bool is_int8 = std::get<Precision>(GetParam()) == Precision::int8;
  const Kernels kernels = std::apply(kernels_for, GetParam());
  std::mt19937 random{1};
  std::normal_distribution<float> normal;
};

Matrix matrix(const Buffer<float>& values, int rows) {
  return {{reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)},
          Number::float32,
          rows,
          static_cast<int>(values.size()) / rows};
}

double exact_gelu(double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; }

TEST_P(CpuKernels, ProductsKeepTheirBits) {
  const double unit = is_int8 ? 1.0 / 64 : 1.0 / 4096;
  for (const auto [rows, inputs, outputs] : {std::array{1, 3, 5}, {13, 384, 70}, {45, 100, 32}}) {
    const auto in = random_rows(rows, inputs, padded(inputs));
    const auto weight = random_rows(outputs, inputs, inputs);
    const auto bias = random_rows(1, outputs, outputs);
    const Linear linear{matrix(weight, outputs), matrix(bias, 1)};
    const auto stored = product(in, linear, Finish::store);
    const auto added = product(in, linear, Finish::add);
    for (int row = 0; row < rows; ++row) {
      for (int output = 0; output < outputs; ++output) {
        double wanted = bias[output];
        for (int i = 0; i < inputs; ++i) {
          wanted += double{in[row * padded(inputs) + i]} * weight[output * inputs + i];
        }
        const int at = row * padded(outputs) + output;
        ASSERT_NEAR(stored[at], wanted, 4 * std::sqrt(inputs) * unit);
        ASSERT_NEAR(added[at], stored[at] + 1, 1e-5);
      }
    }
  }
}

TEST_P(CpuKernels, ParallelRowsDoNotOverflow) {
  for (const int nonzero : {0, 1, 2, 3, 1000, 50'000, 65'536}) {
    for (const float value : {-1e6F, 1e-6F}) {
      Buffer<float> row(65'536);
      std::fill_n(row.begin(), nonzero, value);
      const Buffer<float> bias(1);
      const double wanted = double{value} * value * nonzero;
      EXPECT_NEAR(product(row, {matrix(row, 1), matrix(bias, 1)}, Finish::store)[0], wanted,
                  (is_int8 ? 0.04 : 0.01) * wanted);
    }
  }
}

// A row times itself meets every bound on a sum. Values in the first eighth alone are still equal
// in size after int8 has turned them.
TEST_P(CpuKernels, RowsOfFewLargeValuesNeitherSaturateNorWrap) {
  constexpr int columns = 512;
  const Buffer<float> bias(1);
  for (int trial = 0; trial < 200; ++trial) {
    Buffer<float> row(columns);
    for (int count = 1 + trial % 50; count > 0; --count) {
      row[trial < 100 ? random() % 4 * 16 : random() % 64] = trial % 3 == 0 ? normal(random) : 1;
    }
    const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    Buffer<float> opposite(columns);
    std::ranges::transform(row, opposite.begin(), std::negate{});
    for (const auto* in : {&row, &opposite}) {
      for (const auto* weight : {&row, &opposite}) {
        ASSERT_NEAR(product(*in, {matrix(*weight, 1), matrix(bias, 1)}, Finish::store)[0],
                    in == weight ? squares : -squares, 0.04 * squares);
      }
    }
  }
}

TEST_P(CpuKernels, OneHugeChannelLeavesTheOthersTheirBits) {
  constexpr int columns = 768;
  constexpr int outputs = 128;
  auto in = random_rows(1, columns, columns);
  auto weight = random_rows(outputs, columns, columns);
  in[308] = 60;
  const Buffer<float> bias(outputs);
  const auto out = product(in, {matrix(weight, outputs), matrix(bias, 1)}, Finish::store);
  double squared_error = 0;
  for (int output = 0; output < outputs; ++output) {
    const double wanted = std::inner_product(in.begin(), in.end(), &weight[output * columns], 0.0);
    squared_error += std::pow(out[output] - wanted, 2);
  }
  // Plain int8, with a step of 60 / 127, would give 0.14.
  EXPECT_LT(std::sqrt(squared_error / outputs / columns), is_int8 ? 0.075 : 0.001);
}

TEST_P(CpuKernels, ANanInEitherFactorReachesTheResult) {
  const auto clean = random_rows(1, 96, 96);
  const Buffer<float> bias(1);
  for (const int column : {0, 41, 95}) {
    Buffer<float> spoilt = clean;
    spoilt[column] = std::bit_cast<float>(~0U);
    EXPECT_TRUE(std::isnan(product(spoilt, {matrix(clean, 1), matrix(bias, 1)}, Finish::add)[0]));
    EXPECT_TRUE(std::isnan(product(clean, {matrix(spoilt, 1), matrix(bias, 1)}, Finish::add)[0]));
  }
}

TEST_P(CpuKernels, GeluIsTheExactOne) {
  Buffer<float> bias{-1e30F, -1e4F, 1e4F};
  for (int step = -800; step <= 800; ++step) bias.push_back(step / 100.0F);
  const Buffer<float> zeros(bias.size());
  const Linear linear{matrix(zeros, static_cast<int>(bias.size())), matrix(bias, 1)};
  const auto out = product(Buffer<float>(column_multiple), linear, Finish::gelu);
  for (size_t i = 0; i < bias.size(); ++i) ASSERT_NEAR(out[i], exact_gelu(bias[i]), 2e-6);
}

TEST_P(CpuKernels, NormalizingIgnoresThePadding) {
  constexpr int columns = 37;
  auto values = random_rows(1, columns, padded(columns));
  for (int i = 0; i < columns; ++i) values[i] += 100;
  const Buffer<float> twos(columns, 2);
  const auto two = padded_row(matrix(twos, 1));
  kernels.normalize(values.data(), 1, {columns, 1e-12F, two, two});
  double sum = 0;
  double squares = 0;
  for (const float value : values) {
    sum += value;
    squares += value * value;
  }
  EXPECT_NEAR(sum / columns, 2, 1e-4);
  EXPECT_NEAR(squares / columns, 8, 1e-3);
}

std::string case_name(const testing::TestParamInfo<CpuKernels::ParamType>& info) {
  const auto& [set, precision] = info.param;
  std::string name = concat(set.name, "_", to_string(precision));
  std::erase(name, '-');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Sets, CpuKernels,
                         testing::Combine(testing::ValuesIn(attention::instruction_sets().begin(),
                                                            attention::instruction_sets().end()),
                                          testing::Values(Precision::floating, Precision::int8)),
                         case_name);

// MPNet's attention, at sizes that fill no vector.
TEST(BiasedAttention, EveryInstructionSetGivesTheWeightedMean) {
  constexpr int tokens = 37;
  constexpr int dim = 21;
  std::mt19937 random{1};
  std::vector<float> query(tokens * dim), key(query), value(query), out(query), bias(2 * tokens);
  for (auto* values : {&query, &key, &value, &bias}) {
    for (float& one : *values) one = std::normal_distribution<float>{}(random);
  }
  std::vector<double> wanted(out.size());
  for (int row = 0; row < tokens; ++row) {
    double total = 0;
    for (int other = 0; other < tokens; ++other) {
      const float* first = &query[row * dim];
      const double score = std::inner_product(first, first + dim, &key[other * dim], 0.0);
      const double weight = std::exp(score / std::sqrt(dim) + bias[tokens + other - row]);
      total += weight;
      for (int i = 0; i < dim; ++i) wanted[row * dim + i] += weight * value[other * dim + i];
    }
    for (int i = 0; i < dim; ++i) wanted[row * dim + i] /= total;
  }
  for (const InstructionSet& set : attention::instruction_sets()) {
    const attention::ForcedInstructionSet forced{set};
    attend_with_bias(
        {query.data(), key.data(), value.data(), out.data(), tokens, dim, dim, &bias[tokens]});
    for (size_t i = 0; i < out.size(); ++i) ASSERT_NEAR(out[i], wanted[i], 1e-5) << set.name;
  }
}

TEST(Safetensors, HalvesKeepSubnormalsAndInfinities) {
  const uint16_t bits[] = {0x3C00, 0xC000, 0x0001, 0x7BFF, 0xFC00};
  std::vector<float> values(std::size(bits));
  read_row({{reinterpret_cast<const char*>(bits), sizeof bits}, Number::float16, 1, 5}, 0,
           values.data());
  EXPECT_EQ(values, (std::vector<float>{1, -2, 0x1p-24F, 65504, -INFINITY}));
}

}  // namespace
}  // namespace octavo::encoder::cpu
