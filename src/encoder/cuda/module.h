// What the encoder's CUDA module offers the host library. Failures are octavo::Error.
#pragma once

#include <memory>
#include <vector>

#include "encoder/model.h"
#include "octavo/attention.h"

namespace octavo::encoder::cuda {

// Text t has the ids from offsets[t] up to offsets[t + 1].
struct Batch {
  std::vector<int32_t> ids;
  std::vector<int32_t> offsets{0};

  int texts() const { return static_cast<int>(offsets.size()) - 1; }
};

// A stream and the memory for one batch. For one thread at a time.
class Lane {
 public:
  virtual ~Lane() = default;

  // Writes a row for each text, and returns when they are there.
  virtual void run(const Batch& batch, float* vectors) = 0;
};

struct Capacity {
  int tokens;
  int texts;
};

// The module has no attention of its own, and is handed the host's.
using Attend = decltype(attention::forward);

// A model's weights on the GPU, in float16. It must outlive its lanes.
class DeviceModel {
 public:
  virtual ~DeviceModel() = default;
  virtual std::unique_ptr<Lane> open_lane(Capacity capacity, Attend* attend) const = 0;
};

// Raised with any change to this header or to model.h, so that a stale module is refused.
inline constexpr int module_version = 3;

struct Module {
  int version;
  void (*load_cublas)();  // `upload` does so too, if the model needs it.
  std::unique_ptr<DeviceModel> (*upload)(const Model& model, int gpu, bool is_hopper);
};

inline constexpr const char* module_file = "liboctavo_encoder_cuda.so";

}  // namespace octavo::encoder::cuda

extern "C" __attribute__((visibility("default"))) const octavo::encoder::cuda::Module*
octavo_encoder_cuda_module();
