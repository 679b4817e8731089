// Finds the rows of tensors in global memory, and writes them from a warp's registers.
#pragma once

#include <type_traits>

#include "attention/cuda/warp.cuh"

namespace octavo::attention::cuda {

OCTAVO_DEVICE int64_t row_offset(const Strides& strides, int batch, int token, int head) {
  return batch * strides.batch + token * strides.token + head * strides.head;
}

// The first element of a row, in a tensor of 16-bit elements.
template <class Memory>
OCTAVO_DEVICE auto* row_at(Memory* data, const Strides& strides, int batch, int token, int head) {
  using Element = std::conditional_t<std::is_const_v<Memory>, const uint16_t, uint16_t>;
  return static_cast<Element*>(data) + row_offset(strides, batch, token, head);
}

template <class Memory>
OCTAVO_DEVICE auto* row_at(const Operand<Memory>& tensor, int batch, int token, int head) {
  return row_at(tensor.data, tensor.strides, batch, token, head);
}

// Afterwards a lane has, from each lane of its quad, the word with its own number.
OCTAVO_DEVICE void transpose_in_quad(uint32_t (&words)[4]) {
#pragma unroll
  for (int distance = 1; distance <= 2; distance *= 2) {
    const bool upper = (lane() & distance) != 0;
#pragma unroll
    for (int pair = 0; pair < 2; ++pair) {
      uint32_t& low = words[pair * (3 - distance)];
      uint32_t& high = words[pair * (3 - distance) + distance];
      const uint32_t received = __shfl_xor_sync(all_lanes, upper ? low : high, distance);
      low = upper ? received : low;
      high = upper ? high : received;
    }
  }
}

// A warp writes the first `rows` by `dim` of a fragment, 16 bytes a thread at a time.
template <DType Type, int Columns>
OCTAVO_DEVICE void write_rows(uint16_t* first_row, int64_t row_stride, int rows, int dim,
                              const Fragment<Columns>& values, float factor) {
  const int column = lane() % 4 * 8;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    uint16_t* row = first_row + row_of_half(half) * row_stride + column;
    const int width = row_of_half(half) < rows ? dim - column : 0;
#pragma unroll
    for (int start = 0; start < Columns; start += 32) {
      uint32_t words[4];
#pragma unroll
      for (int word = 0; word < 4; ++word) {
        const int i = start / 2 + 4 * word + 2 * half;
        words[word] = pack<Type>(values[i] * factor, values[i + 1] * factor);
      }
      transpose_in_quad(words);
      if (start < width) {
        __stcs(reinterpret_cast<uint4*>(row + start), {words[0], words[1], words[2], words[3]});
      }
    }
  }
}

}  // namespace octavo::attention::cuda
