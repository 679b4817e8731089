// The kernels that are built, and the choice among them.
#include "attention/cuda/mma/backward/launch.h"

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <utility>

#include "attention/cuda/mma/backward/kernel.cuh"

namespace octavo::attention::cuda::mma::backward {
namespace {

using enum Teams;

// A call gets the first plan that is wide enough. Each keeps at least eight warps on every
// multiprocessor of its generation.
constexpr std::array ampere_plans{
    Plan{.dim = 32, .warps = 4, .keys = 128, .queries = 64, .score_columns = 64, .teams = none},
    Plan{.dim = 64, .warps = 4, .keys = 128, .queries = 64, .score_columns = 32, .teams = none},
    Plan{.dim = 96, .keys = 128, .queries = 64, .score_columns = 64, .teams = none},
    Plan{.dim = 128, .keys = 128, .queries = 64, .score_columns = 64, .teams = halves},
    Plan{.dim = 192, .keys = 64, .queries = 64, .score_columns = 32, .teams = halves},
    Plan{.dim = 256, .keys = 64, .queries = 32, .score_columns = 16, .teams = pairs},
    Plan{.dim = 64,
         .keys = 128,
         .queries = 64,
         .score_columns = 32,
         .teams = none,
         .modified = true},
    Plan{.dim = 128,
         .keys = 128,
         .queries = 64,
         .score_columns = 32,
         .teams = halves,
         .modified = true},
    Plan{.dim = 256,
         .keys = 64,
         .queries = 32,
         .score_columns = 16,
         .teams = pairs,
         .modified = true},
};

constexpr std::array turing_plans{
    Plan{.dim = 32, .warps = 4, .keys = 128, .queries = 64, .score_columns = 32, .teams = none},
    Plan{.dim = 64, .keys = 128, .queries = 64, .score_columns = 64, .teams = none},
    Plan{.dim = 128, .keys = 128, .queries = 32, .score_columns = 32, .teams = none},
    Plan{.dim = 192, .keys = 64, .queries = 32, .score_columns = 16, .teams = halves},
    Plan{.dim = 256, .keys = 64, .queries = 16, .score_columns = 16, .teams = halves},
    Plan{.dim = 64,
         .keys = 128,
         .queries = 64,
         .score_columns = 32,
         .teams = none,
         .modified = true},
    Plan{.dim = 128,
         .keys = 128,
         .queries = 32,
         .score_columns = 16,
         .teams = none,
         .modified = true},
    Plan{.dim = 256,
         .keys = 64,
         .queries = 16,
         .score_columns = 16,
         .teams = halves,
         .modified = true},
};

constexpr auto plans = is_turing ? std::span<const Plan>{turing_plans} : ampere_plans;
constexpr size_t dtypes = is_turing ? 1 : 2;

template <size_t Index>
struct Instance {
  static constexpr Plan plan = [] {
    Plan typed = plans[Index / dtypes];
    typed.dtype = Index % dtypes == 0 ? other_dtype : DType::float16;
    return typed;
  }();
};

struct Kernel {
  void (*function)(Arguments);
  Plan plan;
  int shared_bytes;
};

const Kernel& find_kernel(const Problem& problem) {
  static const auto kernels = []<size_t... Index>(std::index_sequence<Index...>) {
    return std::array{Kernel{differentiate<Instance<Index>>, Instance<Index>::plan,
                             Shared<Instance<Index>::plan>::bytes()}...};
  }(std::make_index_sequence<dtypes * plans.size()>{});
  const bool modified = modifies_gradients(problem);
  const auto found = std::ranges::find_if(kernels, [&](const Kernel& kernel) {
    const Plan& plan = kernel.plan;
    return plan.dtype == problem.dtype && plan.modified == modified &&
           plan.dim >= std::max(problem.head_dim, problem.value_dim);
  });
  if (found == kernels.end()) {
    throw std::logic_error("no kernel is built for this dtype and these dims");
  }
  return *found;
}

// As many as the GPU can run at once.
int count_blocks(const Kernel& kernel, const Target& target) {
  const auto* function = reinterpret_cast<const void*>(kernel.function);
  allow_shared_bytes(function, kernel.shared_bytes);
  int resident = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, function, kernel.plan.threads(),
                                                      kernel.shared_bytes),
        "size the gradients' kernel");
  return resident * count_multiprocessors(target);
}

void multiply_out(const Kernel& kernel, const BackwardProblem& gradients, const Scratch& scratch,
                  const Target& target) {
  const Plan& plan = kernel.plan;
  const Dealing dealing{.holds_keys = true,
                        .held_rows = plan.keys,
                        .ordered = gradients.deterministic,
                        .blocks = count_blocks(kernel, target)};
  const GradientSchedule schedule = schedule_gradients(gradients.forward, scratch, dealing);
  const Arguments args{gradients, scratch,
                       list_items(gradients.forward, scratch, schedule, target)};
  kernel.function<<<schedule.items, plan.threads(), kernel.shared_bytes, target.stream>>>(args);
  check(cudaGetLastError(), "launch the gradients' kernel");
}

}  // namespace

template <>
void launch<generation>(const BackwardProblem& gradients, const Target& target) {
  const Problem& problem = gradients.forward;
  const Kernel& kernel = find_kernel(problem);
  const Plan& plan = kernel.plan;
  const GradientTiling tiling{
      .query_rows = plan.queries, .key_rows = plan.keys, .sum_columns = plan.dim};
  const Scratch scratch = prepare_gradients(gradients, tiling, target);
  if (scratch.slots > 0 && problem.key_tokens > 0) {
    check(cudaMemsetAsync(scratch.sums, 0, sums_bytes(problem, tiling), target.stream),
          "clear the sums of the queries' gradient");
    multiply_out(kernel, gradients, scratch, target);
    round_interleaved_sums(gradients, scratch, plan.dim, target);
  }
  finish_gradients(gradients, scratch, target);
}

}  // namespace octavo::attention::cuda::mma::backward
