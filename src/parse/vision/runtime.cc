#include "parse/vision/runtime.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/library.h"

namespace octavo::vision::ort {
namespace {

constexpr std::string_view library_name = "libonnxruntime.so";
constexpr std::string_view installing =
    "pip install 'octavo[vision]' (in a checkout: .venv/bin/pip install onnxruntime), or set "
    "OCTAVO_ONNXRUNTIME to the path of libonnxruntime.so";
constexpr int log_only_fatal_errors = 4;  // The others come back as a status.

// The symbols that add a provider. A build that lacks the provider lacks its symbol.
constexpr const char* cuda_symbol = "OrtSessionOptionsAppendExecutionProvider_CUDA";
constexpr const char* tensorrt_symbol = "OrtSessionOptionsAppendExecutionProvider_Tensorrt";
constexpr const char* coreml_symbol = "OrtSessionOptionsAppendExecutionProvider_CoreML";
using AddProvider = Status*(SessionOptions*, uint32_t);

struct ApiBase {
  void* const* (*table)(uint32_t version);
  const char* (*version)();
};

std::vector<fs::path> entries_named(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> paths;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator{folder, ignored}) {
    if (entry.path().filename().native().starts_with(prefix)) paths.push_back(entry);
  }
  return paths;
}

// Where a wheel may be: beside Octavo's own, in the active environment, or in the checkout's.
std::vector<fs::path> package_folders() {
  const fs::path above = runtime_folder().parent_path().parent_path();
  std::vector<fs::path> environments;
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const char* folder = std::getenv(variable); folder != nullptr && *folder != '\0') {
      environments.emplace_back(folder);
    }
  }
  environments.push_back(above / ".venv");
  std::vector<fs::path> folders{above};
  for (const fs::path& environment : environments) {
    for (const fs::path& python : entries_named(environment / "lib", "python3")) {
      folders.push_back(python / "site-packages");
    }
  }
  return folders;
}

fs::path find_library() {
  const char* const chosen = std::getenv("OCTAVO_ONNXRUNTIME");
  if (chosen != nullptr && *chosen != '\0') return fs::absolute(chosen);
  for (const fs::path& packages : package_folders()) {
    const auto found = entries_named(packages / "onnxruntime" / "capi", library_name);
    if (!found.empty()) return found.front();
  }
  return concat(library_name, ".1");  // The system's.
}

SharedLibrary open_quietly(const fs::path& path) {
  // Else it reports to its maker from the moment that it starts, before any call could forbid it.
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  return {path, installing};
}

void* const* table_of(const ApiBase& base) {
  if (void* const* table = base.table(api_version)) return table;
  throw Error{Code::not_found, concat("ONNX Runtime ", base.version(), " is too old"),
              std::string{installing}};
}

struct Runtime {
  fs::path path = find_library();
  SharedLibrary library = open_quietly(path);
  const ApiBase* base = library.function<const ApiBase*()>("OrtGetApiBase")();
  Api api{table_of(*base)};

  AddProvider* provider(const char* symbol) const {
    try {
      return library.function<AddProvider>(symbol);
    } catch (const Error&) {
      return nullptr;
    }
  }
};

// Never destroyed, because other threads may still be running models at exit.
const Runtime& runtime() {
  static const Runtime* const loaded = new Runtime;
  return *loaded;
}

// NVIDIA's wheels put their libraries where the loader does not look. Once loaded, they are found
// by name. One that is absent here may be the system's; the provider names what it still lacks.
void load_nvidia_wheels(VisionDevice device) {
  const fs::path packages = runtime().path.parent_path().parent_path().parent_path();
  std::vector<fs::path> folders = entries_named(packages / "nvidia", "");
  for (fs::path& folder : folders) folder /= "lib";
  if (device == VisionDevice::tensorrt) folders.push_back(packages / "tensorrt_libs");
  for (const char* name : {"libcudart.so", "libnvrtc.so", "libcublasLt.so", "libcublas.so",
                           "libcurand.so", "libcufft.so", "libcudnn.so", "libnvinfer.so",
                           "libnvinfer_plugin.so", "libnvonnxparser.so"}) {
    for (const fs::path& folder : folders) {
      for (const fs::path& library : entries_named(folder, name)) {
        const SharedLibrary loaded{library, how_to_get(device)};
      }
    }
  }
}

Status* add_cuda(SessionOptions* options) {
  CudaOptions* created = nullptr;
  check(api().CreateCUDAProviderOptions(&created));
  const Owned<CudaOptions> cuda{created, api().ReleaseCUDAProviderOptions};
  // By default it times every algorithm for each new shape, and doubles its memory as it grows.
  constexpr std::array names{"cudnn_conv_algo_search", "arena_extend_strategy"};
  constexpr std::array values{"HEURISTIC", "kSameAsRequested"};
  check(api().UpdateCUDAProviderOptions(cuda.get(), names.data(), values.data(), names.size()));
  return api().SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda.get());
}

struct Provider {
  VisionDevice device;
  std::string_view name;
  const char* symbol;
};

constexpr std::array<Provider, 3> providers{{{VisionDevice::cuda, "cuda", cuda_symbol},
                                             {VisionDevice::tensorrt, "tensorrt", tensorrt_symbol},
                                             {VisionDevice::coreml, "coreml", coreml_symbol}}};

}  // namespace

const Api& api() { return runtime().api; }

const Environment* environment() {
  static const Environment* const shared = [] {
    Environment* created = nullptr;
    check(api().CreateEnv(log_only_fatal_errors, "octavo", &created));
    check(api().DisableTelemetryEvents(created));
    return created;
  }();
  return shared;
}

std::string description() {
  std::string text = concat("ONNX Runtime ", runtime().base->version(), " for cpu");
  for (const Provider& provider : providers) {
    if (runtime().provider(provider.symbol) != nullptr) text += concat(", ", provider.name);
  }
  return concat(text, "; ", runtime().path);
}

void check(Status* status, Code code, std::string_view failure, std::string_view remedy) {
  if (status == nullptr) return;
  const Owned<Status> owned{status, api().ReleaseStatus};
  std::string message = api().GetErrorMessage(status);
  std::ranges::replace(message, '\n', ' ');
  message.erase(message.find_last_not_of(" .") + 1);
  throw Error{code, concat(failure, ": ", message), std::string{remedy}};
}

void choose_device(SessionOptions* options, VisionDevice device) {
  if (device == VisionDevice::cpu) return;
  const Provider& provider = *std::ranges::find(providers, device, &Provider::device);
  const std::string failure = concat("--vision-device ", provider.name, " cannot be used");
  AddProvider* const add = runtime().provider(provider.symbol);
  if (add == nullptr) {
    throw Error{Code::device, concat(failure, ": ", runtime().path, " was built without it"),
                std::string{how_to_get(device)}};
  }
  const auto require = [&](Status* status) {
    check(status, Code::device, failure, how_to_get(device));
  };
  if (device == VisionDevice::coreml) return require(add(options, 0));
  load_nvidia_wheels(device);
  if (device == VisionDevice::tensorrt) require(add(options, 0));
  require(add_cuda(options));  // It also takes the operators that TensorRT lacks.
}

std::string_view how_to_get(VisionDevice device) {
  switch (device) {
    case VisionDevice::cuda:
      return "it needs an NVIDIA GPU with its driver, and pip install 'octavo[vision-gpu]' in "
             "place of onnxruntime; or pass --vision-device cpu";
    case VisionDevice::tensorrt:
      return "it needs an NVIDIA GPU with its driver, and pip install 'octavo[vision-gpu]' "
             "'tensorrt<11' in place of onnxruntime; or pass --vision-device cpu";
    case VisionDevice::coreml:
      return "it needs macOS and the onnxruntime wheel for it; or pass --vision-device cpu";
    default:
      return {};
  }
}

}  // namespace octavo::vision::ort
