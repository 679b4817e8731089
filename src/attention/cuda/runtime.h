// The host's side of a launch: errors, the current device, and what is kept for each device.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstdint>

namespace octavo::attention::cuda {

// Both throw std::runtime_error, with words that begin "cannot `action`".
void check(cudaError_t status, const char* action);
void check(CUresult status, const char* action);

// The module does not link the driver, so that it loads on a machine without one.
void* driver_function(const char* name);

// Makes a device current until the end of the scope.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  CUcontext previous_ = nullptr;
};

class Workspace;

// Where a kernel is to run. The device is current.
struct Target {
  int device;
  cudaStream_t stream;
  Workspace* workspace;
};

int count_multiprocessors(const Target& target);

// Lets a kernel have more dynamic shared memory than the 48 KiB that any can.
void allow_shared_bytes(const void* kernel, int bytes);

// A word of device memory that holds zero, for the next kernel on this stream alone, which must
// leave it zero. Null once a process has used 262,144 streams and captures on one device.
uint32_t* borrow_counter(const Target& target);

// The same for this many words. Null once 1,024 streams have had a set, where a stream counts anew
// in each capture.
inline constexpr int counter_set_size = 512;
uint32_t* borrow_counter_set(const Target& target);

}  // namespace octavo::attention::cuda
