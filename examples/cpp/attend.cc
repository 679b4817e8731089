// Causal attention over two packed sequences, on the CPU.
#include <octavo/attention.h>

#include <array>
#include <cstdint>
#include <iostream>
#include <numeric>
#include <vector>

namespace attention = octavo::attention;

int main() {
  const attention::Shape shape{.tokens = 5, .heads = 1, .dim = 1};
  const std::array<int32_t, 3> offsets{0, 3, 5};

  // Equal scores make each result the mean of its sequence's values so far: 1, 1.5, 2, then 4, 4.5.
  const std::vector<float> zeros(shape.tokens);
  std::vector<float> values(shape.tokens);
  std::iota(values.begin(), values.end(), 1.0F);
  std::vector<float> out(shape.tokens);

  const attention::Inputs inputs{.query = {.data = zeros.data(), .shape = shape},
                                 .key = {.data = zeros.data(), .shape = shape},
                                 .value = {.data = values.data(), .shape = shape},
                                 .packing = attention::Packing{.sequences = 2,
                                                               .query_offsets = offsets.data(),
                                                               .key_offsets = offsets.data(),
                                                               .max_query_tokens = 3,
                                                               .max_key_tokens = 3}};
  try {
    const attention::Backend backend =
        attention::forward(inputs, {.out = {.data = out.data(), .shape = shape}}, {.causal = true});
    std::cout << to_string(backend) << ':';
    for (const float mean : out) std::cout << ' ' << mean;
    std::cout << '\n';
  } catch (const octavo::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
