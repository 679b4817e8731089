#include "octavo/attention.h"

#include <limits>

#include "attention/cpu/cpu.h"
#include "attention/elements.h"
#include "attention/gpu.h"
#include "attention/reference.h"
#include "attention/validate.h"
#include "base/error.h"
#include "base/threads.h"

namespace octavo::attention {
namespace {

#ifdef OCTAVO_HAS_HIGHWAY
constexpr bool has_cpu_kernel = true;
#else
constexpr bool has_cpu_kernel = false;
#endif

// Gives zeros and +infinity to packed query tokens that no sequence holds.
void clear_rows(const Problem& problem, Range tokens) {
  for (int token = tokens.begin; token < tokens.end; ++token) {
    for (int64_t head = 0; head < problem.heads; ++head) {
      const int64_t start = row_offset(problem.out.strides, 0, token, head);
      for (int dim = 0; dim < problem.value_dim; ++dim) {
        write_element(problem.out_dtype, problem.out.data, start + dim, 0);
      }
      if (problem.log_sum_exp != nullptr) {
        problem.log_sum_exp[head * problem.query_tokens + token] =
            std::numeric_limits<float>::infinity();
      }
    }
  }
}

Backend choose_host_backend(const Problem& problem, Backend wanted) {
  if (wanted == Backend::reference) return wanted;
  if (wanted != Backend::automatic && wanted != Backend::cpu) {
    refuse(concat("the back end is ", to_string(wanted), ", but the tensors are on the CPU"),
           "move them to the GPU");
  }
  if (!has_cpu_kernel) {
    throw Error{Code::unsupported, "attention: this build has no CPU kernel",
                "install Highway (libhwy-dev) and build again"};
  }
  if (problem.dtype == DType::float8_e4m3) {
    throw Error{Code::unsupported, "attention: the cpu back end does not take float8_e4m3",
                "use a Hopper GPU, or convert the inputs to bfloat16"};
  }
  return Backend::cpu;
}

Backend host_forward(const Problem& problem, const Execution& execution) {
  const Backend backend = choose_host_backend(problem, execution.backend);
  const int threads = thread_budget(execution.threads);
  validate_sequences(problem);
  if (problem.batch == 0 || problem.query_tokens == 0) return backend;

  if (backend == Backend::reference) {
    reference_forward(problem, threads);
  } else if constexpr (has_cpu_kernel) {
    cpu_forward(problem, threads);
  }
  if (problem.query_offsets != nullptr) {
    const Range covered = packed_queries(problem);
    clear_rows(problem, {0, covered.begin});
    clear_rows(problem, {covered.end, problem.query_tokens});
  }
  if (problem.probabilities != nullptr) write_probabilities(problem, threads);
  return backend;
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
  }
  return "unknown";
}

Backend forward(const Inputs& inputs, const Outputs& outputs, const Options& options,
                const Execution& execution) {
  const Problem problem = validate(inputs, outputs, options);
  if (execution.cuda_device < -1) {
    refuse(concat("cuda_device is ", execution.cuda_device),
           "give a GPU's number, or -1 for the CPU");
  }
  return execution.cuda_device >= 0 ? gpu_forward(problem, execution)
                                    : host_forward(problem, execution);
}

Hardware hardware() {
  Hardware found;
  if constexpr (has_cpu_kernel) {
    found.instruction_set = cpu_instruction_set();
    found.backends.push_back(Backend::cpu);
  }
  found.backends.push_back(Backend::reference);
  describe_gpus(found);
  return found;
}

}  // namespace octavo::attention
