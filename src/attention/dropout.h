// The random stream of dropout. A bit is a function of the seed and of (sequence, head, query,
// key), so it does not depend on tiles, threads or the device, and a backward pass can draw it
// again.
//
// A row gets 64 well-mixed bits once; each key then costs two 32-bit products, in any register
// layout. Kept probabilities are divided by 1 - probability; the softmax's sum counts all of them.
#pragma once

#include <cstdint>

#include "attention/problem.h"

namespace octavo::attention {

struct DropoutRow {
  uint32_t start;
  uint32_t salt;
};

// The finaliser of SplitMix64 (Steele, Lea and Flood), with its increment.
OCTAVO_HOST_DEVICE uint64_t mix_bits(uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

OCTAVO_HOST_DEVICE uint64_t dropout_stream(const Dropout& dropout, int sequence, int head) {
  const uint64_t seed = dropout.seed + (dropout.seed_offset != nullptr ? *dropout.seed_offset : 0);
  return mix_bits(mix_bits(seed) ^ (static_cast<uint64_t>(sequence) << 32 | head));
}

OCTAVO_HOST_DEVICE DropoutRow dropout_row(uint64_t stream, int query) {
  const uint64_t bits = mix_bits(stream + query);
  return {static_cast<uint32_t>(bits), static_cast<uint32_t>(bits >> 32)};
}

// The multipliers of Wellons's lowbias32 hash.
inline constexpr uint32_t dropout_first_multiplier = 0x7feb352d;
inline constexpr uint32_t dropout_second_multiplier = 0x846ca68b;

OCTAVO_HOST_DEVICE uint32_t dropout_bits(DropoutRow row, int key) {
  uint32_t bits = (row.start + key) * dropout_first_multiplier;
  bits ^= (bits >> 15) ^ row.salt;
  return bits * dropout_second_multiplier;
}

// An entry is dropped when its bits are below this. The probability is below 1.
OCTAVO_HOST_DEVICE uint32_t dropout_threshold(const Dropout& dropout) {
  return static_cast<uint32_t>(dropout.probability * 0x1p32f);
}

}  // namespace octavo::attention
