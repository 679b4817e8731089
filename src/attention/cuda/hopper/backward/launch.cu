#include "attention/cuda/hopper/backward/launch.h"

#include <algorithm>
#include <stdexcept>

#include "attention/cuda/backward/passes.cuh"
#include "attention/cuda/backward/score_gradients.cuh"
#include "attention/cuda/hopper/backward/kernel.h"

namespace octavo::attention::cuda::hopper::backward {
namespace {

const Kernel* find_kernel(std::span<const Kernel> kernels, const Problem& problem) {
  const bool modified = modifies_gradients(problem);
  const auto found = std::ranges::find_if(kernels, [&](const Kernel& kernel) {
    const Plan& plan = kernel.plan;
    return plan.dtype == problem.dtype && plan.modified == modified &&
           plan.head_dim >= problem.head_dim && plan.value_dim >= problem.value_dim;
  });
  return found != kernels.end() ? &*found : nullptr;
}

void launch_pass(const Kernel& kernel, const BackwardProblem& gradients, const Scratch& scratch,
                 const Target& target) {
  const Problem& problem = gradients.forward;
  const int multiprocessors = count_multiprocessors(target);
  const bool keys = kernel.plan.holds_keys();
  const auto map = [](const Operand<const void>& tensor, int dim, Box box) {
    return map_tensor(tensor.data, dim, tensor.strides, box);
  };
  const Dealing dealing{.holds_keys = keys,
                        .held_rows = kernel.plan.held_rows(),
                        .ordered = gradients.deterministic && kernel.plan.pass == Pass::all,
                        .blocks = multiprocessors};
  Arguments args{
      .held_qk = map(keys ? problem.key : problem.query, problem.head_dim, kernel.held_qk),
      .held_ov =
          map(keys ? problem.value : gradients.out_gradient, problem.value_dim, kernel.held_ov),
      .streamed_qk = map(keys ? problem.query : problem.key, problem.head_dim, kernel.streamed_qk),
      .streamed_ov =
          map(keys ? gradients.out_gradient : problem.value, problem.value_dim, kernel.streamed_ov),
      .problem = gradients,
      .scratch = scratch,
      .schedule = schedule_gradients(problem, scratch, dealing)};

  check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             kernel.shared_bytes),
        "load the gradients' kernel");
  cudaLaunchAttribute overlap{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  // Blocks without an item still round sums.
  const cudaLaunchConfig_t config{.gridDim = static_cast<uint32_t>(multiprocessors),
                                  .blockDim = threads,
                                  .dynamicSmemBytes = static_cast<size_t>(kernel.shared_bytes),
                                  .stream = target.stream,
                                  .attrs = &overlap,
                                  .numAttrs = 1};
  void* parameters[] = {&args};
  check(cudaLaunchKernelExC(&config, kernel.function, parameters), "launch the gradients' kernel");
}

}  // namespace

void launch(const BackwardProblem& gradients, const Target& target) {
  const Problem& problem = gradients.forward;
  const Kernel* one_pass = find_kernel(one_pass_kernels(), problem);
  const Kernel* by_keys = one_pass != nullptr ? one_pass : find_kernel(key_pass_kernels(), problem);
  const Kernel* by_queries = find_kernel(query_pass_kernels(), problem);
  if (by_keys == nullptr || by_queries == nullptr) {
    throw std::logic_error("no kernel is built for this dtype and these dims");
  }

  const Plan& plan = by_keys->plan;
  const GradientTiling tiling{.query_rows = plan.streamed_rows,
                              .key_rows = plan.held_rows(),
                              .sum_columns = one_pass != nullptr ? plan.head_dim : 0};
  const Scratch scratch = prepare_gradients(gradients, tiling, target);
  if (scratch.slots > 0 && problem.key_tokens > 0) {
    if (one_pass == nullptr) launch_pass(*by_queries, gradients, scratch, target);
    launch_pass(*by_keys, gradients, scratch, target);
  }
  finish_gradients(gradients, scratch, target);
}

}  // namespace octavo::attention::cuda::hopper::backward
