#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "encoder/cuda/gelu.cuh"
#include "encoder/cuda/kernels.h"
#include "encoder/cuda/runtime.h"

namespace octavo::encoder::cuda {
namespace {

constexpr int warp_size = 32;
constexpr int block_size = 256;
constexpr int block_warps = block_size / warp_size;

// Neighbours in a row, which one instruction moves.
template <int count>
struct alignas(count * sizeof(Half)) Halves {
  Half at[count];
};

// Rows are shared out among a warp in fours, which gives every lane the same work at the common
// widths of 384, 768 and 1,024.
constexpr int quad = 4;
using Quad = Halves<quad>;

unsigned blocks_for(size_t items, int per_block) { return (items + per_block - 1) / per_block; }

__device__ float warp_sum(float value) {
  for (int step = warp_size / 2; step > 0; step /= 2) value += __shfl_xor_sync(~0U, value, step);
  return value;
}

__device__ Quad quad_at(const Half* values) { return *reinterpret_cast<const Quad*>(values); }

__device__ void add_quad(const Half* values, float (&sums)[quad]) {
  const Quad loaded = quad_at(values);
  for (int i = 0; i < quad; ++i) sums[i] += __half2float(loaded.at[i]);
}

struct EmbeddingSum {
  Embeddings tables;
  const int32_t* ids;
  const int32_t* places;

  __device__ void operator()(size_t row, size_t columns, int column, float (&sums)[quad]) const {
    add_quad(tables.words + ids[row] * columns + column, sums);
    add_quad(tables.positions + places[row] * columns + column, sums);
    add_quad(tables.segment + column, sums);
  }
};

struct ResidualSum {
  const Half* hidden;
  const Half* update;

  __device__ void operator()(size_t row, size_t columns, int column, float (&sums)[quad]) const {
    add_quad(hidden + row * columns + column, sums);
    add_quad(update + row * columns + column, sums);
  }
};

// A warp keeps one row in its registers, at most `quads` to a lane.
template <int quads, class Sum>
__global__ void normalize_kernel(Sum sum, DeviceNorm norm, int rows, Half* out) {
  const size_t row = blockIdx.x * block_warps + threadIdx.x / warp_size;
  if (row >= rows) return;
  const auto each_quad = [&](auto step) {
#pragma unroll
    for (int q = 0; q < quads; ++q) {
      const int column = (q * warp_size + threadIdx.x % warp_size) * quad;
      if (column < norm.columns) step(q, column);
    }
  };

  float values[quads][quad] = {};
  each_quad([&](int q, int column) { sum(row, norm.columns, column, values[q]); });
  float total = 0;
  each_quad([&](int q, int) {
    for (const float value : values[q]) total += value;
  });
  const float mean = warp_sum(total) / norm.columns;
  float squares = 0;
  each_quad([&](int q, int) {
    for (const float value : values[q]) squares += (value - mean) * (value - mean);
  });
  const float scale = rsqrtf(warp_sum(squares) / norm.columns + norm.epsilon);
  each_quad([&](int q, int column) {
    const Quad gain = quad_at(norm.gain + column);
    const Quad bias = quad_at(norm.bias + column);
    Quad result;
    for (int i = 0; i < quad; ++i) {
      result.at[i] = __float2half((values[q][i] - mean) * scale * __half2float(gain.at[i]) +
                                  __half2float(bias.at[i]));
    }
    *reinterpret_cast<Quad*>(out + row * norm.columns + column) = result;
  });
}

template <class Sum>
void normalize(const Sum& sum, const DeviceNorm& norm, int rows, Half* out, cudaStream_t stream) {
  constexpr int span = warp_size * quad;
  const auto kernel = norm.columns <= 3 * span   ? normalize_kernel<3, Sum>
                      : norm.columns <= 8 * span ? normalize_kernel<8, Sum>
                                                 : normalize_kernel<max_hidden / span, Sum>;
  kernel<<<blocks_for(rows, block_warps), block_size, 0, stream>>>(sum, norm, rows, out);
  check(cudaGetLastError());
}

__global__ void gelu_kernel(Halves<width_multiple>* groups, size_t count) {
  const size_t index = size_t{blockIdx.x} * block_size + threadIdx.x;
  if (index >= count) return;
  Halves<width_multiple> group = groups[index];
  float values[width_multiple];
  for (int i = 0; i < width_multiple; ++i) values[i] = __half2float(group.at[i]);
  apply_gelu<width_multiple>(values);
  for (int i = 0; i < width_multiple; ++i) group.at[i] = __float2half(values[i]);
  groups[index] = group;
}

// A block for each text.
__global__ void pool_kernel(const Half* hidden, const int32_t* offsets, Architecture shape,
                            float* vectors) {
  const int first = offsets[blockIdx.x];
  const int rows = shape.pooling == Pooling::mean ? offsets[blockIdx.x + 1] - first : 1;
  const size_t columns = shape.hidden;
  float* vector = vectors + blockIdx.x * columns;
  float squares = 0;
  for (int column = 2 * threadIdx.x; column < columns; column += 2 * block_size) {
    float2 sum{0, 0};
#pragma unroll 8
    for (int row = first; row < first + rows; ++row) {
      const float2 pair =
          __half22float2(*reinterpret_cast<const __half2*>(hidden + row * columns + column));
      sum = {sum.x + pair.x, sum.y + pair.y};
    }
    vector[column] = sum.x;
    vector[column + 1] = sum.y;
    squares += sum.x * sum.x + sum.y * sum.y;
  }

  __shared__ float warp_squares[block_warps];
  squares = warp_sum(squares);
  if (threadIdx.x % warp_size == 0) warp_squares[threadIdx.x / warp_size] = squares;
  __syncthreads();
  squares = 0;
  for (const float part : warp_squares) squares += part;
  const float divisor = shape.unit_length ? fmaxf(sqrtf(squares), 1e-12F) : rows;
  for (int column = threadIdx.x; column < columns; column += block_size) vector[column] /= divisor;
}

__global__ void convert_kernel(const void* values, Number type, size_t count, Half* out) {
  const size_t index = size_t{blockIdx.x} * block_size + threadIdx.x;
  if (index >= count) return;
  if (type == Number::float32) {
    out[index] = __float2half(static_cast<const float*>(values)[index]);
  } else if (type == Number::bfloat16) {
    out[index] = __float2half(__bfloat162float(static_cast<const __nv_bfloat16*>(values)[index]));
  } else {
    out[index] = static_cast<const Half*>(values)[index];
  }
}

}  // namespace

void convert(const void* values, Number type, size_t count, Half* out, cudaStream_t stream) {
  convert_kernel<<<blocks_for(count, block_size), block_size, 0, stream>>>(values, type, count,
                                                                           out);
  check(cudaGetLastError());
}

void embed(const Embeddings& tables, const int32_t* ids, const int32_t* places, int rows,
           Half* hidden, cudaStream_t stream) {
  normalize(EmbeddingSum{tables, ids, places}, tables.norm, rows, hidden, stream);
}

void add_and_normalize(const Half* update, const DeviceNorm& norm, int rows, Half* hidden,
                       cudaStream_t stream) {
  normalize(ResidualSum{hidden, update}, norm, rows, hidden, stream);
}

void gelu(Half* values, size_t count, cudaStream_t stream) {
  const size_t groups = count / width_multiple;
  gelu_kernel<<<blocks_for(groups, block_size), block_size, 0, stream>>>(
      reinterpret_cast<Halves<width_multiple>*>(values), groups);
  check(cudaGetLastError());
}

void pool(const Half* hidden, const int32_t* offsets, int texts, const Architecture& shape,
          float* vectors, cudaStream_t stream) {
  pool_kernel<<<texts, block_size, 0, stream>>>(hidden, offsets, shape, vectors);
  check(cudaGetLastError());
}

}  // namespace octavo::encoder::cuda
