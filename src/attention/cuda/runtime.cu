#include "attention/cuda/runtime.h"

#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>

namespace octavo::attention::cuda {
namespace {

constexpr int driver_api_version = 12000;
constexpr int most_counters = 1 << 18;
constexpr int most_counter_sets = 1 << 10;

// Static, because nothing may be allocated while a graph is being captured.
__device__ uint32_t counters[most_counters];
__device__ uint32_t counter_sets[most_counter_sets * counter_set_size];

// Kernels on one stream never overlap, so they share their counters. A graph may be replayed on any
// stream at any time, so each stream of a capture keeps its own for good.
class CounterPool {
 public:
  CounterPool(const void* symbol, size_t sets, int set_size)
      : symbol_(symbol), sets_(sets), set_size_(set_size) {}

  uint32_t* borrow(const Target& target) {
    const Owner owner = owner_of(target.stream);
    const std::lock_guard lock(mutex_);
    Device& device = devices_[target.device];
    if (device.words == nullptr) {
      check(cudaGetSymbolAddress(reinterpret_cast<void**>(&device.words), symbol_),
            "load the attention kernels");
    }
    if (const auto lent = device.lent.find(owner); lent != device.lent.end()) return lent->second;
    if (device.lent.size() == sets_) return nullptr;
    uint32_t* set = device.words + device.lent.size() * set_size_;
    return device.lent[owner] = set;
  }

 private:
  struct Owner {
    unsigned long long id = 0;         // Of the stream, or of the capture.
    uintptr_t captured_stream = 0;     // No capture has the null stream.
    std::thread::id capturing_thread;  // One handle names each thread's default stream.

    auto operator<=>(const Owner&) const = default;
  };

  struct Device {
    uint32_t* words = nullptr;
    std::map<Owner, uint32_t*> lent;
  };

  static Owner owner_of(cudaStream_t stream) {
    Owner owner;
    cudaStreamCaptureStatus capture{};
    check(cudaStreamGetCaptureInfo(stream, &capture, &owner.id), "use the stream");
    if (capture == cudaStreamCaptureStatusNone) {
      check(cudaStreamGetId(stream, &owner.id), "use the stream");
    } else {
      owner.captured_stream = reinterpret_cast<uintptr_t>(stream);
      owner.capturing_thread = std::this_thread::get_id();
    }
    return owner;
  }

  const void* symbol_;
  size_t sets_;
  int set_size_;
  std::mutex mutex_;
  std::map<int, Device> devices_;
};

[[noreturn]] void fail(const char* action, const char* reason) {
  throw std::runtime_error(std::string("cannot ") + action + ": " + reason);
}

template <class Function>
Function* driver(const char* name) {
  return reinterpret_cast<Function*>(driver_function(name));
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) fail(action, cudaGetErrorString(status));
}

void check(CUresult status, const char* action) {
  if (status == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  driver<decltype(cuGetErrorString)>("cuGetErrorString")(status, &reason);
  fail(action, reason != nullptr ? reason : "unknown error");
}

void* driver_function(const char* name) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, driver_api_version, cudaEnableDefault),
        "reach the NVIDIA driver");
  if (function == nullptr) fail("find a function in the NVIDIA driver", name);
  return function;
}

// This keeps the context, not the device's number: going back to a device that the thread never
// used would create a context there.
DeviceScope::DeviceScope(int device) {
  static auto* const get_context = driver<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  check(get_context(&previous_), "read the current CUDA context");
  check(cudaSetDevice(device), "select the GPU");
}

DeviceScope::~DeviceScope() {
  static auto* const set_context = driver<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  set_context(previous_);
}

int count_multiprocessors(const Target& target) {
  int count = 0;
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, target.device),
        "count the GPU's multiprocessors");
  return count;
}

void allow_shared_bytes(const void* kernel, int bytes) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        "load the attention kernel");
}

uint32_t* borrow_counter(const Target& target) {
  static CounterPool pool(counters, most_counters, 1);
  return pool.borrow(target);
}

uint32_t* borrow_counter_set(const Target& target) {
  static CounterPool pool(counter_sets, most_counter_sets, counter_set_size);
  return pool.borrow(target);
}

}  // namespace octavo::attention::cuda
