// Describes a (batch, tokens, heads, dim) tensor to the copy engine (TMA), so that a copy can stop
// at any token: loads give zeros from there on, and stores write nothing. Whatever lies past the end
// of a sequence therefore never enters a product, and is never overwritten.
//
// The engine checks bounds only against an axis's size. So the map has two axes with the token's
// stride: `row`, as long as a box, and `end`. Its origin lies one box before the tensor. The box at
// row = box_rows - n and end = first + n starts at token `first`, and leaves the row axis after n.
#pragma once

#include <cuda.h>

#include "octavo/attention.h"

namespace octavo::attention::cuda::hopper {

// What one copy moves. A row's bytes are also the width of the swizzle: 64 or 128.
struct Box {
  int rows;
  int row_bytes;
  int element_bytes;
};

// The axes are dim, row, end, head and batch.
CUtensorMap map_tensor(const void* data, const Shape& shape, const Strides& strides, Box box);

}  // namespace octavo::attention::cuda::hopper
