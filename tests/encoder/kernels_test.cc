#include "encoder/cpu/kernels.h"

#include <gtest/gtest.h>

#define HWY_WANT_AVX3_DL
#include <hwy/targets.h>

#include <cmath>
#include <random>

#include "encoder/safetensors.h"

namespace octavo::encoder::cpu {
namespace {

// Runs once for each instruction set that this processor has.
class CpuKernels : public testing::TestWithParam<int64_t> {
 protected:
  CpuKernels() {
    hwy::SetSupportedTargetsForTest(GetParam());
    kernels = best_kernels();
    hwy::SetSupportedTargetsForTest(0);
  }

  // `in` has padded rows. The result starts as ones.
  Buffer<float> product(const Buffer<float>& in, const Linear& linear, Finish finish) const {
    const int columns = padded(linear.weight.columns);
    const int rows = static_cast<int>(in.size()) / columns;
    FixedRows fixed;
    kernels.quantize(in.data(), rows, columns, fixed);
    Buffer<float> out(round_up(rows, row_multiple) * padded(linear.weight.rows), 1);
    kernels.multiply(fixed, kernels.pack(linear), finish, out.data());
    return out;
  }

  Buffer<float> random_rows(int rows, int columns, int stride) {
    Buffer<float> values(rows * stride);
    for (int i = 0; i < rows * stride; ++i) values[i] = i % stride < columns ? normal(random) : 0;
    return values;
  }

  Kernels kernels{};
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

TEST_P(CpuKernels, ProductsKeepTwelveBits) {
  for (const auto [rows, inputs, outputs] : {std::array{1, 3, 5}, {13, 384, 70}, {25, 100, 32}}) {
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
        ASSERT_NEAR(stored[at], wanted, 4 * std::sqrt(inputs) / 4096);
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
                  0.01 * wanted);
    }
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

std::vector<int64_t> targets() {
  std::vector<int64_t> found = hwy::SupportedAndGeneratedTargets();
  std::erase(found, HWY_SSSE3);
  return found;
}

INSTANTIATE_TEST_SUITE_P(Targets, CpuKernels, testing::ValuesIn(targets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

TEST(Safetensors, HalvesKeepSubnormalsAndInfinities) {
  const uint16_t bits[] = {0x3C00, 0xC000, 0x0001, 0x7BFF, 0xFC00};
  std::vector<float> values(std::size(bits));
  read_row({{reinterpret_cast<const char*>(bits), sizeof bits}, Number::float16, 1, 5}, 0,
           values.data());
  EXPECT_EQ(values, (std::vector<float>{1, -2, 0x1p-24F, 65504, -INFINITY}));
}

}  // namespace
}  // namespace octavo::encoder::cpu
