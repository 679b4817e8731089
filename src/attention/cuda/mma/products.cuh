// A warp's matrix products. A warp has `Bands` bands of 16 rows, which share each read of the right
// operand: with one band, shared memory is slower than the tensor cores.
#pragma once

#include "attention/cuda/mma/instructions.cuh"
#include "attention/cuda/tile.cuh"

namespace octavo::attention::cuda::mma {

// Where a lane reads the 16 x 16 square at `row`, a multiple of 8, and `column`, a multiple of 16.
// In this form all squares of a tile follow from one register.
template <class Tile>
OCTAVO_DEVICE uint32_t square_address(const Tile& tile, int row, int column, uint32_t lane_row,
                                      uint32_t lane_chunk) {
  return (tile.chunk_address(lane_row, lane_chunk) ^ column % Tile::panel_columns * 2) +
         row * Tile::panel_row_bytes + column / Tile::panel_columns * Tile::panel_bytes;
}

// Such a square as a left operand.
template <class Tile>
OCTAVO_DEVICE void read_left(uint32_t* words, const Tile& tile, int row, int column) {
  load_matrices(words, square_address(tile, row, column, lane() % 16, lane() / 16));
}

// As two right operands, one for each 8 of its columns.
template <class Tile>
OCTAVO_DEVICE void read_right(uint32_t (&words)[4], const Tile& tile, int row, int column) {
  load_matrices_transposed(words, square_address(tile, row, column, lane() % 16, lane() / 16));
}

// Transposed, as two right operands, one for each 8 of its rows.
template <class Tile>
OCTAVO_DEVICE void read_right_transposed(uint32_t (&words)[4], const Tile& tile, int row,
                                         int column) {
  load_matrices(words,
                square_address(tile, row, column, lane() % 8 + lane() / 16 * 8, lane() / 8 % 2));
}

// Adds a product of two squares to the 16 columns from `column` on.
template <DType Type, int Columns>
OCTAVO_DEVICE void multiply_squares(Fragment<Columns>& sums, int column, const uint32_t* left,
                                    const uint32_t (&right)[4]) {
  multiply_add<Type>(sums.values + column / 2, left, right);
  multiply_add<Type>(sums.values + column / 2 + 4, left, right + 2);
}

// sums += left right^T, for the rows of `right` from `first_row` on. get_left(words, band, depth)
// provides a square of the left operand.
template <DType Type, int Bands, int Columns, int Rows, int Depth, class GetLeft>
OCTAVO_DEVICE void multiply_transposed(Fragment<Columns> (&sums)[Bands], GetLeft get_left,
                                       const SwizzledTile<Type, Rows, Depth>& right,
                                       int first_row) {
#pragma unroll
  for (int depth = 0; depth < Depth; depth += 16) {
    uint32_t lefts[Bands][4];
#pragma unroll
    for (int band = 0; band < Bands; ++band) get_left(lefts[band], band, depth);
#pragma unroll
    for (int column = 0; column < Columns; column += 16) {
      uint32_t words[4];
      read_right_transposed(words, right, first_row + column, depth);
#pragma unroll
      for (int band = 0; band < Bands; ++band) {
        multiply_squares<Type>(sums[band], column, lefts[band], words);
      }
    }
  }
}

// sums += left right.
template <DType Type, int Bands, int Columns, int Depth>
OCTAVO_DEVICE void multiply(Fragment<Columns> (&sums)[Bands],
                            const PackedFragment<Type, Depth> (&left)[Bands],
                            const SwizzledTile<Type, Depth, Columns>& right) {
#pragma unroll
  for (int depth = 0; depth < Depth; depth += 16) {
#pragma unroll
    for (int column = 0; column < Columns; column += 16) {
      uint32_t words[4];
      read_right(words, right, depth, column);
#pragma unroll
      for (int band = 0; band < Bands; ++band) {
        multiply_squares<Type>(sums[band], column, left[band].words + depth / 4, words);
      }
    }
  }
}

}  // namespace octavo::attention::cuda::mma
