#include "attention/gpu.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <span>

#include "attention/cuda_module.h"
#include "attention/validate.h"
#include "base/error.h"
#include "base/library.h"

namespace octavo::attention {
namespace {

struct Cuda {
  std::span<const CudaBackend> backends;
  std::vector<CudaDevice> devices;
};

void check(Failure failure) {
  if (failure != nullptr) throw Error{Code::device, concat("attention: CUDA: ", failure)};
}

// Hides the back ends that are newer than the one named, so that a whole program can be tried as it
// would run on an older GPU.
std::span<const CudaBackend> allowed(std::span<const CudaBackend> backends) {
  const char* name = std::getenv("OCTAVO_GPU_GENERATION");
  if (name == nullptr || *name == '\0') return backends;
  const auto named = std::ranges::find_if(
      backends, [&](const CudaBackend& backend) { return to_string(backend.id) == name; });
  if (named == backends.end()) {
    refuse(concat("OCTAVO_GPU_GENERATION is '", name, "'"), "give hopper, ampere or turing");
  }
  return {named, backends.end()};
}

Cuda load_cuda() {
  const char* remedy = "build Octavo where nvcc is on PATH";
  const SharedLibrary library{runtime_file(cuda_module_file), remedy};
  const CudaModule& module =
      *library.function<const CudaModule*()>("octavo_attention_cuda_module")();
  if (module.version != cuda_module_version) {
    throw Error{Code::mismatch, concat(cuda_module_file, " belongs to another release"), remedy};
  }
  int count = 0;
  check(module.count_devices(&count));
  Cuda cuda{allowed({module.backends, module.backends + module.backend_count}),
            std::vector<CudaDevice>(count)};
  for (int device = 0; device < count; ++device) {
    check(module.describe_device(device, &cuda.devices[device]));
  }
  return cuda;
}

const Cuda& cuda() {
  static const Cuda loaded = load_cuda();
  return loaded;
}

bool runs_on(const CudaBackend& backend, const CudaDevice& device) {
  return device.compute_capability >= backend.min_compute_capability &&
         device.compute_capability <= backend.max_compute_capability;
}

std::string describe(const CudaDevice& device) {
  return concat(device.name, " (compute capability ", device.compute_capability / 10, ".",
                device.compute_capability % 10, ")");
}

enum class Entry { forward, backward, forward_cached };

// What the back end lacks for this call; empty when it can do it.
std::string missing(const CudaBackend& backend, const Problem& problem, Entry entry) {
  struct Need {
    uint32_t feature;
    bool needed;
    const char* name;
  };
  const bool causal = problem.window_right == 0;
  const bool windowed =
      problem.window_left != unbounded || (!causal && problem.window_right != unbounded);
  const std::array<Need, 11> needs{{
      {feature::packing, problem.query_offsets != nullptr, "packed sequences"},
      {feature::causal, causal, "a causal mask"},
      {feature::window, windowed, "a window"},
      {feature::softcap, problem.softcap > 0, "softcap"},
      {feature::alibi, problem.alibi_slopes.data != nullptr, "alibi_slopes"},
      {feature::sinks, problem.sinks.data != nullptr, "sinks"},
      {feature::dropout, problem.dropout.probability > 0, "dropout"},
      {feature::probabilities, problem.probabilities != nullptr, "a request for probabilities"},
      {feature::key_ranges, problem.key_begins != nullptr || problem.key_ends != nullptr,
       "key ranges"},
      {feature::nonpositive_scale, problem.scale <= 0, "a scale that is not positive"},
      {feature::pages, problem.pages.entries != nullptr, "pages (block_table)"},
  }};
  if (entry == Entry::backward && backend.backward == nullptr) return "a backward pass";
  if (entry == Entry::forward_cached && backend.forward_cached == nullptr) return "a cache";
  if ((backend.dtypes & dtype_bit(problem.dtype)) == 0) {
    return concat("the dtype ", to_string(problem.dtype));
  }
  if (!backend.takes_dims(problem.dtype, problem.head_dim, problem.value_dim)) {
    return concat("a head dim of ", problem.head_dim, " with a value dim of ", problem.value_dim,
                  " in ", to_string(problem.dtype));
  }
  for (const Need& need : needs) {
    if (need.needed && (backend.features & need.feature) == 0) return need.name;
  }
  return {};
}

const char* remedy(const CudaBackend& backend, DType dtype) {
  const auto takes = [&](DType which) { return (backend.dtypes & dtype_bit(which)) != 0; };
  if (takes(dtype)) return "run this call on the CPU";
  return takes(DType::bfloat16) ? "use float16 or bfloat16 on this GPU" : "use float16 on this GPU";
}

const CudaBackend& choose_backend(const Problem& problem, Entry entry, const Execution& execution) {
  const std::vector<CudaDevice>& devices = cuda().devices;
  if (execution.cuda_device >= std::ssize(devices)) {
    refuse(concat("cuda_device is ", execution.cuda_device),
           concat("this process sees ", devices.size(), " GPUs, numbered from 0"));
  }
  const CudaDevice& device = devices[execution.cuda_device];
  const Backend wanted = execution.backend;
  const CudaBackend* fastest = nullptr;
  for (const CudaBackend& backend : cuda().backends) {
    if (!runs_on(backend, device)) continue;
    if (wanted != Backend::automatic && wanted != backend.id) continue;
    if (missing(backend, problem, entry).empty()) return backend;
    if (fastest == nullptr) fastest = &backend;
  }
  if (fastest != nullptr) {
    throw Error{Code::unsupported,
                concat("attention: the ", to_string(fastest->id), " back end does not take ",
                       missing(*fastest, problem, entry)),
                remedy(*fastest, problem.dtype)};
  }
  throw Error{Code::unsupported,
              wanted == Backend::automatic
                  ? concat("attention: no back end runs on ", describe(device))
                  : concat("attention: the ", to_string(wanted), " back end cannot run on ",
                           describe(device)),
              "run this call on the CPU"};
}

CudaQueue queue_of(const Execution& execution) {
  return {execution.cuda_device, execution.stream, execution.allocator.allocate,
          execution.allocator.context};
}

// The driver makes the first of these on Linux, and Windows' subsystem for Linux the second.
bool has_driver() {
  std::error_code ignored;
  return std::filesystem::exists("/dev/nvidiactl", ignored) ||
         std::filesystem::exists("/usr/lib/wsl/lib/libcuda.so.1", ignored);
}

}  // namespace

Backend gpu_forward(const Problem& problem, const Execution& execution) {
  const CudaBackend& backend = choose_backend(problem, Entry::forward, execution);
  if (problem.batch > 0 && problem.query_tokens > 0) {
    validate_alignment(problem);
    check(backend.forward(problem, queue_of(execution)));
  }
  return backend.id;
}

Backend gpu_backward(const BackwardProblem& problem, const Execution& execution) {
  const CudaBackend& backend = choose_backend(problem.forward, Entry::backward, execution);
  if (has_gradients(problem)) {
    validate_alignment(problem);
    check(backend.backward(problem, queue_of(execution)));
  }
  return backend.id;
}

Backend gpu_forward_cached(const Problem& problem, const Append& append,
                           const Execution& execution) {
  const CudaBackend& backend = choose_backend(problem, Entry::forward_cached, execution);
  if (problem.batch > 0 && problem.query_tokens > 0) {
    validate_alignment(problem, append);
    check(backend.forward_cached(problem, append, queue_of(execution)));
  }
  return backend.id;
}

void describe_gpus(Hardware& hardware) {
  try {
    for (const CudaDevice& device : cuda().devices) {
      Gpu& gpu = hardware.gpus.emplace_back(Gpu{device.name, device.compute_capability});
      for (const CudaBackend& backend : cuda().backends) {
        if (runs_on(backend, device)) gpu.backends.push_back(backend.id);
      }
      if (gpu.backends.empty()) hardware.gpu_problem = "no back end runs on " + describe(device);
    }
  } catch (const Error& error) {
    if (has_driver()) hardware.gpu_problem = error.what();
  }
}

}  // namespace octavo::attention
