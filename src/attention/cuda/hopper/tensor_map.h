// Describes a (batch, tokens, heads, dim) tensor to the copy engine (TMA), so that a copy can stop
// at any token: loads give zeros from there on, and stores write nothing. Whatever lies past the
// end of a sequence therefore never enters a product, and is never overwritten.
//
// The engine checks bounds only against an axis's size. So the map's axis of rows is just as long
// as a box, and a copy of n tokens starts n before its end. Two more axes, of 16 bytes and 16 GiB a
// step, add the offset that brings that row to the wanted token. They span all 2^64 addresses, so a
// negative offset wraps around. (Moving the origin instead fails: the engine touches the origin for
// rows that are out of bounds.)
#pragma once

#include <cuda.h>

#include <cstdint>

#include "octavo/attention.h"

namespace octavo::attention::cuda::hopper {

inline constexpr int fine_step_bits = 4;
inline constexpr int coarse_step_bits = 34;
inline constexpr uint64_t offset_axis_size = uint64_t{1} << 30;

// What one copy moves. A row's bytes are also the width of the swizzle: 64 or 128.
struct Box {
  int rows;
  int row_bytes;
  int element_bytes;
};

struct TensorMap {
  CUtensorMap axes;  // Dim, row, fine offset and coarse offset.
  Strides stride_bytes;
};

TensorMap map_tensor(const void* data, int dim, const Strides& strides, Box box);

}  // namespace octavo::attention::cuda::hopper
