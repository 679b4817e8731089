// Owners of CUDA's resources.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "base/error.h"
#include "encoder/cuda/module.h"

namespace octavo::encoder::cuda {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  throw Error{Code::device, concat("encoder: CUDA: ", cudaGetErrorString(status)),
              status == cudaErrorMemoryAllocation ? "free some GPU memory, or use the CPU" : ""};
}

// Makes our GPU the thread's current one, for this scope only.
class OnDevice {
 public:
  OnDevice() {
    check(cudaGetDevice(&previous_));
    check(cudaSetDevice(device_number));
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() { cudaSetDevice(previous_); }

 private:
  int previous_ = 0;
};

template <auto release>
struct Releaser {
  template <class Handle>
  void operator()(Handle* handle) const {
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
