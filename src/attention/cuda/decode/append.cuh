// Rotary embedding, and the storing of new keys and values in a cache, 16 bytes at a time.
#pragma once

#include "attention/cuda/rows.cuh"

namespace octavo::attention::cuda::decode {

inline constexpr int chunk_dims = 8;
inline constexpr int chunk_bytes = 16;

template <DType Type>
OCTAVO_DEVICE float widen(uint16_t bits) {
  if constexpr (Type == DType::bfloat16) return __uint_as_float(uint32_t{bits} << 16);
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

template <DType Type>
OCTAVO_DEVICE float table_entry(const Append& append, const void* table, int64_t index) {
  return append.table_dtype == DType::float32
             ? static_cast<const float*>(table)[index]
             : widen<Type>(static_cast<const uint16_t*>(table)[index]);
}

// A chunk of a query or key, turned by the angles in row `angles` of the tables, if there are any.
template <DType Type>
OCTAVO_DEVICE uint4 turned_chunk(const Append& append, const uint16_t* row, int chunk, int angles) {
  const int turned_dims = append.cos == nullptr ? 0 : 2 * append.pairs;
  if (chunk * chunk_dims >= turned_dims) return reinterpret_cast<const uint4*>(row)[chunk];
  float values[chunk_dims];
#pragma unroll
  for (int i = 0; i < chunk_dims; ++i) {
    const int dim = chunk * chunk_dims + i;
    // No load depends on a branch, so that all are in flight together.
    const int turned = min(dim, turned_dims - 1);
    const bool second = append.interleaved ? turned % 2 == 1 : turned >= append.pairs;
    const int distance = append.interleaved ? 1 : append.pairs;
    const int first = second ? turned - distance : turned;
    const int64_t entry = int64_t{angles} * append.pairs + (append.interleaved ? first / 2 : first);
    const float own = widen<Type>(row[dim]);
    const float other = widen<Type>(row[second ? first : first + distance]);
    const float cos = table_entry<Type>(append, append.cos, entry);
    const float sin = table_entry<Type>(append, append.sin, entry);
    values[i] = dim < turned_dims ? fmaf(own, cos, (second ? other : -other) * sin) : own;
  }
  return {pack<Type>(values[0], values[1]), pack<Type>(values[2], values[3]),
          pack<Type>(values[4], values[5]), pack<Type>(values[6], values[7])};
}

// Of a key and its value together.
OCTAVO_HOST_DEVICE int appended_chunks(const Problem& problem) {
  return (problem.head_dim + problem.value_dim) / chunk_dims;
}

// Stores one of the appended_chunks of a sequence's new token `number`.
template <DType Type>
OCTAVO_DEVICE void append_chunk(const Problem& problem, const Append& append, int sequence,
                                int number, int head, int chunk) {
  const int cached = cached_keys(problem, sequence);
  if (cached + number >= problem.key_tokens) return;
  const KeyPlace place = key_place(problem, sequence, cached + number);
  const int value_chunk = chunk - problem.head_dim / chunk_dims;
  if (value_chunk < 0) {
    auto* to = row_at(append.key_cache, problem.key.strides, place.batch, place.token, head);
    auto* from = row_at(append.key.data, append.key.strides, sequence, number, head);
    reinterpret_cast<uint4*>(to)[chunk] =
        turned_chunk<Type>(append, from, chunk, key_angle_row(append, cached, number));
  } else {
    auto* to = row_at(append.value_cache, problem.value.strides, place.batch, place.token, head);
    auto* from = row_at(append.value.data, append.value.strides, sequence, number, head);
    reinterpret_cast<uint4*>(to)[value_chunk] = reinterpret_cast<const uint4*>(from)[value_chunk];
  }
}

}  // namespace octavo::attention::cuda::decode
