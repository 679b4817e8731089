// The kernels that are built, and the choice among them.
#include "attention/cuda/mma/forward.h"

#include <algorithm>
#include <array>

#include "attention/cuda/mma/kernel.cuh"

namespace octavo::attention::cuda::mma {
namespace {

// A call gets the first plan that is wide enough. Its lengths have no say, so an encoder's result
// for a text does not depend on the rest of its batch.
//
// On an H100, blocks of eight warps were 8 to 20% slower. At dim 128, tiles of half as many keys
// spill no register, but were 12% slower.
constexpr std::array ampere_plans{
    Plan{.dim = 32, .bands = 2, .keys = 64, .slice = 32, .blocks = 3},
    Plan{.dim = 64, .bands = 2, .keys = 64, .slice = 32, .held = 64, .blocks = 2},
    Plan{.dim = 96, .bands = 2, .keys = 64, .blocks = 2},
    Plan{.dim = 128, .bands = 2, .keys = 64, .blocks = 2},
    Plan{.dim = 192, .bands = 1, .keys = 64, .slice = 32, .held = 128, .blocks = 2},
    Plan{.dim = 256, .bands = 1, .keys = 64, .slice = 32, .held = 64, .blocks = 2},
};

constexpr std::array turing_plans{
    Plan{.dim = 32, .bands = 2, .keys = 64, .slice = 32, .held = 32, .blocks = 2},
    Plan{.dim = 64, .bands = 2, .keys = 32, .blocks = 2},  // So that two blocks fit 64 KiB.
    Plan{.dim = 96, .bands = 2, .keys = 32, .blocks = 2},
    Plan{.dim = 128, .bands = 2, .keys = 32, .blocks = 2},
    Plan{.dim = 192, .bands = 1, .keys = 32, .blocks = 2},
    Plan{.dim = 256, .bands = 1, .keys = 16, .blocks = 2},
};

constexpr auto plans = is_turing ? turing_plans : ampere_plans;

template <DType Type, size_t Index>
struct Instance {
  static constexpr Plan plan = [] {
    Plan typed = plans[Index];
    typed.dtype = Type;
    return typed;
  }();
};

template <DType Type, size_t Index = 0>
void launch_first_fitting(const Problem& problem, const Target& target) {
  if constexpr (plans[Index].dim < max_head_dim) {
    if (std::max(problem.head_dim, problem.value_dim) > plans[Index].dim) {
      return launch_first_fitting<Type, Index + 1>(problem, target);
    }
  }
  launch<Instance<Type, Index>>(problem, target);
}

}  // namespace

template <Backend Generation>
void forward(const Problem& problem, const Target& target) {
  if (problem.dtype == DType::float16) return launch_first_fitting<DType::float16>(problem, target);
  launch_first_fitting<other_dtype>(problem, target);
}

template void forward<generation>(const Problem&, const Target&);

}  // namespace octavo::attention::cuda::mma
