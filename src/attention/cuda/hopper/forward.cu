// The kernels that are built, and the choice among them.
#include "attention/cuda/hopper/forward.h"

#include <array>
#include <stdexcept>
#include <utility>

#include "attention/cuda/hopper/kernel.cuh"

namespace octavo::attention::cuda::hopper {
namespace {

// A call gets the first plan that suits it.
constexpr std::array plans{
    Plan{.head_dim = 32, .value_dim = 32, .query_stages = 2, .key_stages = 4,
         .value_stages = 4, .query_in_registers = true},
    Plan{.head_dim = 64, .value_dim = 64, .groups = 3, .query_stages = 2, .key_stages = 4, .value_stages = 4,
         .skip = true, .producer_registers = 32},
    Plan{.head_dim = 128, .value_dim = 128, .query_in_registers = true},
    Plan{.head_dim = 256, .value_dim = 256, .keys = 64, .shared_output = true, .skip = true},
};

template <DType Type, size_t Index>
struct Instance {
  static constexpr Plan plan = [] {
    Plan typed = plans[Index];
    typed.dtype = Type;
    return typed;
  }();
};

template <size_t... Index>
auto make_kernels(std::index_sequence<Index...>) {
  return std::array{kernel_for<Instance<DType::float16, Index>>()...,
                    kernel_for<Instance<DType::bfloat16, Index>>()...};
}

bool suits(const Plan& plan, const Problem& problem) {
  return plan.dtype == problem.dtype && plan.head_dim >= problem.head_dim &&
         plan.value_dim >= problem.value_dim;
}

}  // namespace

void forward(const Problem& problem, const Target& target) {
  static const auto kernels = make_kernels(std::make_index_sequence<plans.size()>{});
  for (const Kernel& kernel : kernels) {
    if (suits(kernel.plan, problem)) return launch(kernel, problem, target);
  }
  throw std::logic_error("no kernel is built for this dtype and these dims");
}

}  // namespace octavo::attention::cuda::hopper
