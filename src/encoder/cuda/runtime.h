// Owners of CUDA's resources.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <memory>

#include "base/error.h"
#include "base/library.h"

namespace octavo::encoder::cuda {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  throw Error{Code::device, concat("encoder: CUDA: ", cudaGetErrorString(status)),
              status == cudaErrorMemoryAllocation ? "free some GPU memory, or use the CPU" : ""};
}

// Leaves the thread's CUDA context as it found it. Going back by a device's number would take
// memory on a GPU that the thread never used.
class ContextKeeper {
 public:
  ContextKeeper() { driver().get(&kept_); }
  ContextKeeper(const ContextKeeper&) = delete;
  ContextKeeper& operator=(const ContextKeeper&) = delete;
  ~ContextKeeper() { driver().set(kept_); }

 private:
  struct Driver {
    SharedLibrary library{"libcuda.so.1", "install NVIDIA's driver"};
    decltype(cuCtxGetCurrent)* get = library.function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
    decltype(cuCtxSetCurrent)* set = library.function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  };

  static const Driver& driver() {
    static const auto* const loaded = new Driver;  // An encoder may outlive other statics.
    return *loaded;
  }

  CUcontext kept_ = nullptr;
};

// Makes a GPU current for this scope. Resources are made inside one, and remember it.
class OnGpu : ContextKeeper {
 public:
  explicit OnGpu(int gpu) { check(cudaSetDevice(gpu)); }
};

inline int current_gpu() {
  int gpu = 0;
  check(cudaGetDevice(&gpu));
  return gpu;
}

template <auto release>
struct Releaser {
  int gpu = current_gpu();

  template <class Handle>
  void operator()(Handle* handle) const {
    const ContextKeeper keeper;
    cudaSetDevice(gpu);
    release(handle);
  }
};

template <class Value>
using DeviceArray = std::unique_ptr<Value[], Releaser<cudaFree>>;

template <class Value>
using PinnedArray = std::unique_ptr<Value[], Releaser<cudaFreeHost>>;

using Stream = std::unique_ptr<CUstream_st, Releaser<cudaStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, Releaser<cudaEventDestroy>>;

template <class Value>
DeviceArray<Value> device_array(size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(Value)));
  return DeviceArray<Value>{static_cast<Value*>(memory)};
}

template <class Value>
PinnedArray<Value> pinned_array(size_t count) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, count * sizeof(Value)));
  return PinnedArray<Value>{static_cast<Value*>(memory)};
}

inline Stream new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Stream{stream};
}

// A thread that waits for it sleeps, and leaves its processor to the tokenizer and the parser.
inline Event new_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming));
  return Event{event};
}

}  // namespace octavo::encoder::cuda
