// All that lies between two attentions as one kernel, for Hopper and MiniLM's widths. With separate
// kernels such a narrow model waits for memory: they move three times the bytes.
#pragma once

#include <span>
#include <vector>

#include "encoder/cuda/kernels.h"
#include "encoder/cuda/runtime.h"

namespace octavo::encoder::cuda {

inline constexpr int fused_hidden = 384;
inline constexpr int fused_intermediate = 1536;

// Buffers need room for a multiple of this many rows. The spare ones may hold anything.
inline constexpr int fused_rows = 128;

// A row for each token.
struct Activations {
  Half* hidden;
  const Half* attended;
  Half* query_key_value;
};

class FusedLayers {
 public:
  // Copies the layers' matrices in its own order, and refers to their vectors.
  FusedLayers(std::span<const DeviceLayer> layers, cudaStream_t stream);

  // Takes `hidden` through all of layer `stage` - 1 that follows its attention, then gives the
  // queries, keys and values of layer `stage`. The first stage and the last do only one of these.
  void queue_stage(size_t stage, const Activations& values, int rows, cudaStream_t stream) const;

 private:
  std::vector<DeviceLayer> layers_;
  DeviceArray<Half> slabs_;
};

}  // namespace octavo::encoder::cuda
