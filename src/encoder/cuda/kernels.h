// All that a layer does besides products and attention. Values are stored in float16 and computed
// in float32. Each function queues one kernel; its pointers are to the GPU's memory.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "encoder/model.h"

struct __half;

namespace octavo::encoder::cuda {

using Half = __half;

inline constexpr int width_multiple = 8;
inline constexpr int max_hidden = 4096;

struct DeviceNorm {
  const Half* gain;
  const Half* bias;
  int columns;
  float epsilon;
};

struct DeviceLinear {
  const Half* weight;  // (outputs, inputs)
  const Half* bias;
  int outputs;
  int inputs;
};

struct DeviceLayer {
  DeviceLinear query_key_value, attention_out, up, down;
  DeviceNorm attention_norm, output_norm;
};

struct Embeddings {
  const Half* words;
  const Half* positions;
  const Half* segment;
  DeviceNorm norm;
};

void convert(const void* values, Number type, size_t count, Half* out, cudaStream_t stream);

void embed(const Embeddings& tables, const int32_t* ids, const int32_t* places, int rows,
           Half* hidden, cudaStream_t stream);

// hidden = norm(hidden + update)
void add_and_normalize(const Half* update, const DeviceNorm& norm, int rows, Half* hidden,
                       cudaStream_t stream);

// The exact one: cuBLASLt can fuse only the tanh form.
void gelu(Half* values, size_t count, cudaStream_t stream);

void pool(const Half* hidden, const int32_t* offsets, int texts, const Architecture& shape,
          float* vectors, cudaStream_t stream);

}  // namespace octavo::encoder::cuda
