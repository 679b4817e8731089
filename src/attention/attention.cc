#include "octavo/attention.h"

#include "attention/gpu.h"
#include "attention/host.h"
#include "attention/validate.h"
#include "base/error.h"

namespace octavo::attention {
namespace {

bool is_on_gpu(const Execution& execution) {
  if (execution.cuda_device < -1) {
    refuse(concat("cuda_device is ", execution.cuda_device),
           "give a GPU's number, or -1 for the CPU");
  }
  return execution.cuda_device >= 0;
}

}  // namespace

std::string_view to_string(DType dtype) {
  switch (dtype) {
    case DType::float32:
      return "float32";
    case DType::float16:
      return "float16";
    case DType::bfloat16:
      return "bfloat16";
    case DType::float8_e4m3:
      return "float8_e4m3";
  }
  return "unknown";
}

std::string_view to_string(Backend backend) {
  switch (backend) {
    case Backend::automatic:
      return "automatic";
    case Backend::reference:
      return "reference";
    case Backend::cpu:
      return "cpu";
    case Backend::hopper:
      return "hopper";
    case Backend::ampere:
      return "ampere";
    case Backend::turing:
      return "turing";
  }
  return "unknown";
}

Backend forward(const Inputs& inputs, const Outputs& outputs, const Options& options,
                const Execution& execution) {
  const Problem problem = validate(inputs, outputs, options);
  if (!is_on_gpu(execution)) return host_forward(problem, execution);
  return inputs.pages ? gpu_forward_cached(problem, {}, execution)
                      : gpu_forward(problem, execution);
}

Backend backward(const Inputs& inputs, const Outputs& outputs, const Gradients& gradients,
                 const Options& options, const Execution& execution) {
  const BackwardProblem problem = validate_backward(inputs, outputs, gradients, options);
  return is_on_gpu(execution) ? gpu_backward(problem, execution)
                              : host_backward(problem, execution);
}

Backend forward_cached(const Tensor<const void>& query, const Cache& cache,
                       const std::optional<NewTokens>& new_tokens, const Outputs& outputs,
                       const Options& options, const Execution& execution) {
  const auto [problem, append] = validate_cached(query, cache, new_tokens, outputs, options);
  return is_on_gpu(execution) ? gpu_forward_cached(problem, append, execution)
                              : host_forward_cached(problem, append, execution);
}

Hardware hardware() {
  Hardware found;
  describe_host(found);
  describe_gpus(found);
  return found;
}

}  // namespace octavo::attention
