#include "attention/host.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "attention/append.h"
#include "attention/bounds.h"
#include "attention/cpu/cpu.h"
#include "attention/cpu/instruction_sets.h"
#include "attention/cpu/work.h"
#include "attention/elements.h"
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

void clear_tokens(const Operand<void>& tensor, DType dtype, int heads, int dim, int batch,
                  Range tokens) {
  for (int token = tokens.begin; token < tokens.end; ++token) {
    for (int head = 0; head < heads; ++head) {
      std::memset(row_address(tensor, dtype, batch, token, head), 0,
                  static_cast<size_t>(dim) * element_bytes(dtype));
    }
  }
}

// The packed query tokens before the first sequence and after the last.
std::array<Range, 2> spare_queries(const Problem& problem) {
  if (problem.query_offsets == nullptr) return {};
  const Range covered = packed_queries(problem);
  return {{{0, covered.begin}, {covered.end, problem.query_tokens}}};
}

void clear_spare_outputs(const Problem& problem) {
  for (const Range tokens : spare_queries(problem)) {
    clear_tokens(problem.out, problem.out_dtype, problem.heads, problem.value_dim, 0, tokens);
    for (int64_t head = 0; problem.log_sum_exp != nullptr && head < problem.heads; ++head) {
      float* line = problem.log_sum_exp + head * problem.query_tokens;
      std::fill(line + tokens.begin, line + tokens.end, std::numeric_limits<float>::infinity());
    }
  }
}

void clear_spare_gradients(const BackwardProblem& backward) {
  const Problem& problem = backward.forward;
  for (const Range tokens : spare_queries(problem)) {
    clear_tokens(backward.query_gradient, problem.dtype, problem.heads, problem.head_dim, 0,
                 tokens);
  }
  const auto clear_keys = [&](int batch, Range tokens) {
    clear_tokens(backward.key_gradient, problem.dtype, problem.key_heads, problem.head_dim, batch,
                 tokens);
    clear_tokens(backward.value_gradient, problem.dtype, problem.key_heads, problem.value_dim,
                 batch, tokens);
  };
  for (int batch = 0; batch < problem.batch; ++batch) {
    const int end = problem.query_offsets != nullptr ? problem.sequences : batch + 1;
    int next_token = 0;
    for (int index = batch; index < end; ++index) {
      const Sequence sequence = sequence_at(problem, index);
      clear_keys(batch, {next_token, sequence.first_key});
      next_token = sequence.first_key + sequence.keys;
    }
    clear_keys(batch, {next_token, problem.key_tokens});
  }
}

double sink_gradient(const BackwardProblem& backward, int index, int head) {
  const Problem& problem = backward.forward;
  const Sequence sequence = sequence_at(problem, index);
  const double sink = problem.sinks.at(index, head, -std::numeric_limits<float>::infinity());
  double sum = 0;
  for (int query = 0; query < sequence.queries; ++query) {
    const int token = sequence.first_query + query;
    const void* out = row_address(problem.out, problem.dtype, sequence.batch, token, head);
    const void* gradient =
        row_address(backward.out_gradient, problem.dtype, sequence.batch, token, head);
    double product = 0;
    for (int dim = 0; dim < problem.value_dim; ++dim) {
      product += read_element(problem.dtype, out, dim) * read_element(problem.dtype, gradient, dim);
    }
    sum -= std::exp(sink - log_sum_exp_at(problem, sequence, query, head)) * product;
  }
  return sum;
}

void attend_on_host(const Problem& problem, Backend backend, int threads) {
  if (problem.batch == 0 || problem.query_tokens == 0) return;
  if (backend == Backend::reference) {
    reference_forward(problem, threads);
  } else if constexpr (has_cpu_kernel) {
    cpu_forward(problem, threads);
  }
  clear_spare_outputs(problem);
  if (problem.probabilities != nullptr) write_probabilities(problem, threads);
}

}  // namespace

Backend host_forward(const Problem& problem, const Execution& execution) {
  const Backend backend = choose_host_backend(problem, execution.backend);
  const int threads = thread_budget(execution.threads);
  check_sequences(problem);
  attend_on_host(problem, backend, threads);
  return backend;
}

Backend host_forward_cached(const Problem& problem, const Append& append,
                            const Execution& execution) {
  const Backend backend = choose_host_backend(problem, execution.backend);
  const int threads = thread_budget(execution.threads);
  check_cache(problem, append);
  store_new_tokens(problem, append, threads);
  Problem turned = problem;
  std::vector<std::byte> queries;
  if (append.cos != nullptr) turned.query = turn_queries(problem, append, threads, queries);
  attend_on_host(turned, backend, threads);
  return backend;
}

Backend host_backward(const BackwardProblem& problem, const Execution& execution) {
  const Backend backend = choose_host_backend(problem.forward, execution.backend);
  const int threads = thread_budget(execution.threads);
  check_sequences(problem.forward);
  if (has_gradients(problem)) {
    if (backend == Backend::reference) {
      reference_backward(problem, threads);
    } else if constexpr (has_cpu_kernel) {
      cpu_backward(problem, threads);
    }
    clear_spare_gradients(problem);
  }
  if (problem.sink_gradient != nullptr) {
    const size_t heads = problem.forward.heads;
    parallel_for(problem.forward.sequences * heads, threads, [&](size_t item, int) {
      problem.sink_gradient[item] = static_cast<float>(
          sink_gradient(problem, static_cast<int>(item / heads), static_cast<int>(item % heads)));
    });
  }
  return backend;
}

void describe_host(Hardware& hardware) {
  if constexpr (has_cpu_kernel) {
    hardware.instruction_set = instruction_set().name;
    hardware.backends.push_back(Backend::cpu);
  }
  hardware.backends.push_back(Backend::reference);
}

}  // namespace octavo::attention
