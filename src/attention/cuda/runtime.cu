#include "attention/cuda/runtime.h"

#include <map>
#include <mutex>
#include <stdexcept>
#include <string>

namespace octavo::attention::cuda {
namespace {

constexpr int driver_api_version = 12000;
constexpr int counter_count = 1 << 18;

// Static, because nothing may be allocated while a graph is being captured.
__device__ uint32_t counters[counter_count];

struct CounterPool {
  uint32_t* words = nullptr;
  int used = 0;
  std::map<unsigned long long, uint32_t*> by_stream;

  uint32_t* take() { return used < counter_count ? words + used++ : nullptr; }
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

// Kernels on one stream never overlap, so they share a counter. A captured kernel may be replayed
// on any stream at any time, so it keeps one for good.
uint32_t* borrow_counter(const Target& target) {
  static std::mutex mutex;
  static std::map<int, CounterPool> pools;
  const std::lock_guard lock(mutex);
  CounterPool& pool = pools[target.device];
  if (pool.words == nullptr) {
    check(cudaGetSymbolAddress(reinterpret_cast<void**>(&pool.words), counters),
          "load the attention kernels");
  }
  cudaStreamCaptureStatus capture{};
  check(cudaStreamIsCapturing(target.stream, &capture), "use the stream");
  if (capture != cudaStreamCaptureStatusNone) return pool.take();
  unsigned long long stream_id = 0;
  check(cudaStreamGetId(target.stream, &stream_id), "use the stream");
  uint32_t*& counter = pool.by_stream[stream_id];
  if (counter == nullptr) counter = pool.take();
  return counter;
}

}  // namespace octavo::attention::cuda
