// The module's one exported function, and the back ends behind it.
#include <array>
#include <cstdio>
#include <exception>
#include <limits>
#include <stdexcept>

#include "attention/cuda/decode/decode.h"
#include "attention/cuda/hopper/backward/launch.h"
#include "attention/cuda/hopper/forward.h"
#include "attention/cuda/mma/backward/launch.h"
#include "attention/cuda/mma/forward.h"
#include "attention/cuda/probabilities.h"
#include "attention/cuda/runtime.h"
#include "attention/cuda/workspace.h"
#include "attention/cuda_module.h"

namespace octavo::attention::cuda {
namespace {

template <class Action>
Failure attempt(Action action) {
  thread_local std::array<char, 256> words;
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    std::snprintf(words.data(), words.size(), "%s", error.what());
    return words.data();
  }
}

// Runs `action` with the queue's Target.
template <class Action>
Failure attempt_on(const CudaQueue& queue, Action action) {
  return attempt([&] {
    const DeviceScope scope(queue.device);
    Workspace workspace(queue);
    action(Target{queue.device, static_cast<cudaStream_t>(queue.stream), &workspace});
  });
}

Failure count_devices(int* count) {
  return attempt([&] {
    const cudaError_t status = cudaGetDeviceCount(count);
    if (status == cudaErrorNoDevice) {
      *count = 0;
    } else {
      check(status, "find the GPUs");
    }
  });
}

Failure describe_device(int device, CudaDevice* description) {
  return attempt([&] {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device), "read the GPU's properties");
    std::snprintf(description->name, sizeof description->name, "%s", properties.name);
    description->compute_capability = 10 * properties.major + properties.minor;
  });
}

bool takes_dims(DType dtype, int head_dim, int value_dim) {
  const int step = dtype == DType::float8_e4m3 ? cuda_alignment_bytes : cuda_alignment_bytes / 2;
  return head_dim % step == 0 && value_dim % step == 0;
}

using Forward = void (*)(const Problem&, const Target&);

template <Backend Generation, Forward Prefill>
Failure forward(const Problem& problem, const CudaQueue& queue) {
  return attempt_on(queue, [&](const Target& target) {
    if (problem.dtype == DType::float8_e4m3 &&
        (problem.dropout.probability > 0 || problem.probabilities != nullptr)) {
      throw std::runtime_error("float8_e4m3 has no dropout; use float16 or bfloat16 for it");
    }
    if (decode::suits_uncached(problem)) return decode::attend<Generation>(problem, {}, target);
    Prefill(problem, target);
    if (problem.probabilities != nullptr) write_probabilities(problem, target);
  });
}

template <void (*Launch)(const BackwardProblem&, const Target&)>
Failure backward(const BackwardProblem& problem, const CudaQueue& queue) {
  return attempt_on(queue, [&](const Target& target) { Launch(problem, target); });
}

template <Backend Generation, Forward Prefill>
Failure forward_cached(const Problem& problem, const Append& append, const CudaQueue& queue) {
  return attempt_on(queue, [&](const Target& target) {
    if (decode::suits(problem, target)) return decode::attend<Generation>(problem, append, target);
    Prefill(decode::prepare(problem, append, target), target);
  });
}

constexpr uint32_t all_features = feature::packing | feature::causal | feature::window |
                                  feature::softcap | feature::alibi | feature::sinks |
                                  feature::dropout | feature::probabilities | feature::key_ranges |
                                  feature::nonpositive_scale | feature::pages;
constexpr uint32_t both_halves = dtype_bit(DType::float16) | dtype_bit(DType::bfloat16);
constexpr int any_later = std::numeric_limits<int>::max();  // Through PTX.

constexpr std::array backends{
    CudaBackend{
        .id = Backend::hopper,
        .min_compute_capability = 90,
        .max_compute_capability = 90,
        .dtypes = both_halves | dtype_bit(DType::float8_e4m3),
        .features = all_features,
        .takes_dims = takes_dims,
        .forward = forward<Backend::hopper, hopper::forward>,
        .backward = backward<hopper::backward::launch>,
        .forward_cached = forward_cached<Backend::hopper, hopper::forward>,
    },
    CudaBackend{
        .id = Backend::ampere,
        .min_compute_capability = 80,
        .max_compute_capability = any_later,
        .dtypes = both_halves,
        .features = all_features,
        .takes_dims = takes_dims,
        .forward = forward<Backend::ampere, mma::forward<Backend::ampere>>,
        .backward = backward<mma::backward::launch<Backend::ampere>>,
        .forward_cached = forward_cached<Backend::ampere, mma::forward<Backend::ampere>>,
    },
    CudaBackend{
        .id = Backend::turing,
        .min_compute_capability = 75,
        .max_compute_capability = any_later,
        .dtypes = dtype_bit(DType::float16),
        .features = all_features,
        .takes_dims = takes_dims,
        .forward = forward<Backend::turing, mma::forward<Backend::turing>>,
        .backward = backward<mma::backward::launch<Backend::turing>>,
        .forward_cached = forward_cached<Backend::turing, mma::forward<Backend::turing>>,
    },
};

constexpr CudaModule module{cuda_module_version, count_devices, describe_device, backends.data(),
                            backends.size()};

}  // namespace
}  // namespace octavo::attention::cuda

const octavo::attention::CudaModule* octavo_attention_cuda_module() {
  return &octavo::attention::cuda::module;
}
