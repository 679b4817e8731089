// How warps divide a product among them, and how each reads its operands.
#pragma once

#include <algorithm>

#include "attention/cuda/mma/products.cuh"

namespace octavo::attention::cuda::mma::backward {

// A warp's part of `Rows` by `Columns`: some consecutive bands of 16 rows, and strips of `Width`
// columns, which it takes in turn with the other `ColumnWarps`. Warps from `warps` on have none.
template <int Rows, int Columns, int Width, int Warps, int ColumnWarps>
struct Patch {
  static constexpr int row_warps = std::min(Warps / ColumnWarps, Rows / warp_rows);
  static constexpr int warps = row_warps * ColumnWarps;
  static constexpr int bands = Rows / warp_rows / row_warps;
  static constexpr int strip_step = Width * ColumnWarps;
  static constexpr int strips = Columns / strip_step;
  static_assert(bands * warp_rows * row_warps == Rows && strips * strip_step == Columns);

  using Sums = Fragment<Width>[strips][bands];

  int first_row;
  int first_column;

  OCTAVO_DEVICE explicit Patch(uint32_t warp)
      : first_row(warp / ColumnWarps % row_warps * bands * warp_rows),
        first_column(warp % ColumnWarps * Width) {}
};

// A warp reads an operand for each of its rows and columns, so a square patch reads least.
constexpr int squarest_column_warps(int rows, int columns, int width, int warps) {
  const auto reads = [&](int column_warps) {
    return std::max(rows * column_warps / warps, warp_rows) + columns / column_warps;
  };
  int best = 1;
  while (best < warps && columns % (2 * best * width) == 0 && reads(2 * best) < reads(best)) {
    best *= 2;
  }
  return best;
}

template <int Rows, int Columns, int Width, int Warps>
using SquarePatch =
    Patch<Rows, Columns, Width, Warps, squarest_column_warps(Rows, Columns, Width, Warps)>;

// The address `rows` and `columns` further on in a tile. Both are multiples of 8, and `columns` has
// no bit in common with the column at `address`.
template <class Tile>
OCTAVO_DEVICE uint32_t moved(uint32_t address, int rows, int columns) {
  return (address ^ columns % Tile::panel_columns * 2) + rows * Tile::panel_row_bytes +
         columns / Tile::panel_columns * Tile::panel_bytes;
}

enum class Side { left, right };
// Whether the axis that a product sums over runs along a tile's rows, or down its columns.
enum class Depth { along, down };

// A tile as one side of a product, from the warp's `first` row or column of the result on.
template <Side S, Depth D, class Tile>
class Factor {
 public:
  OCTAVO_DEVICE Factor(const Tile& tile, uint32_t first) {
    // Lanes name the rows of four matrices. On the right, the second lies deeper than the first.
    const uint32_t deeper = S == Side::left ? lane() / 16 : lane() / 8 % 2;
    const uint32_t further = S == Side::left ? lane() / 8 % 2 : lane() / 16;
    origin_ = D == Depth::along ? tile.chunk_address(lane() % 8 + 8 * further, deeper) +
                                      first * Tile::panel_row_bytes
                                : tile.chunk_address(lane() % 8 + 8 * deeper, first / 8 + further);
  }

  // A square of 16 by 16.
  OCTAVO_DEVICE void read(uint32_t (&words)[4], int offset, int depth) const {
    if constexpr (D == Depth::along) {
      load_matrices(words, moved<Tile>(origin_, offset, depth));
    } else {
      load_matrices_transposed(words, moved<Tile>(origin_, depth, offset));
    }
  }

  // From a multiple of 16 of its depth on.
  OCTAVO_DEVICE Factor from(int depth) const {
    static_assert(D == Depth::down);
    Factor rest = *this;
    rest.origin_ += depth * Tile::panel_row_bytes;
    return rest;
  }

 private:
  uint32_t origin_;
};

template <Depth D, class Tile>
OCTAVO_DEVICE Factor<Side::left, D, Tile> left(const Tile& tile, int first_row) {
  return {tile, static_cast<uint32_t>(first_row)};
}

template <Depth D, class Tile>
OCTAVO_DEVICE Factor<Side::right, D, Tile> right(const Tile& tile, int first_column) {
  return {tile, static_cast<uint32_t>(first_column)};
}

// A left factor that stays in registers.
template <int Bands, int Dim>
class HeldFactor {
 public:
  // Whatever lies past `rows` and `dim` is not read, and becomes zero.
  OCTAVO_DEVICE void load(const uint16_t* first_row, int64_t stride, int rows, int dim) {
#pragma unroll
    for (int group = 0; group < 2 * Bands; ++group) {
      const int row = row_of_half(group);
      const auto* pairs = reinterpret_cast<const uint32_t*>(first_row + row * stride) + lane() % 4;
      const int width = row < rows ? dim : 0;
#pragma unroll
      for (int chunk = 0; chunk < Dim / 8; ++chunk) {
        words_[group / 2][2 * chunk + group % 2] =
            8 * chunk < width ? __ldca(pairs + 4 * chunk) : 0;
      }
    }
  }

  OCTAVO_DEVICE void read(uint32_t (&words)[4], int offset, int depth) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) words[i] = words_[offset / warp_rows][depth / 4 + i];
  }

  template <DType Type>
  OCTAVO_DEVICE void set(int band, const PackedFragment<Type, Dim>& packed) {
#pragma unroll
    for (int i = 0; i < packed.size; ++i) words_[band][i] = packed.words[i];
  }

 private:
  uint32_t words_[Bands][Dim / 4];
};

struct Nothing {
  OCTAVO_DEVICE void operator()(int, int) const {}
};

// sums += left right, over `Terms` of depth. The strips are `StripStep` columns apart. Other work
// can be spread over the product: meanwhile(part, parts) is called for each of its parts.
template <DType Type, int Terms, int StripStep = 0, int Width, int Strips, int Bands, class Left,
          class Right, class Work = Nothing>
OCTAVO_DEVICE void accumulate(Fragment<Width> (&sums)[Strips][Bands], const Left& left,
                              const Right& right, Work meanwhile = {}) {
#pragma unroll
  for (int depth = 0; depth < Terms; depth += 16) {
    uint32_t lefts[Bands][4];
#pragma unroll
    for (int band = 0; band < Bands; ++band) left.read(lefts[band], band * warp_rows, depth);
#pragma unroll
    for (int column = 0; column < Strips * Width; column += 16) {
      uint32_t words[4];
      right.read(words, column / Width * StripStep + column % Width, depth);
#pragma unroll
      for (int band = 0; band < Bands; ++band) {
        multiply_squares<Type>(sums[column / Width][band], column % Width, lefts[band], words);
      }
    }
    meanwhile(depth / 16, Terms / 16);
  }
}

// Writes a band's strip into a tile, at the warp's origin plus `rows` and `columns`.
template <class Tile, class Patch, class Packed>
OCTAVO_DEVICE void store_strip(Tile& tile, const Patch& patch, int rows, int columns,
                               const Packed& packed) {
  const uint32_t origin = tile.chunk_address(row_of_half(0), patch.first_column / 8) +
                          patch.first_row * Tile::panel_row_bytes + 2 * first_column();
#pragma unroll
  for (int i = 0; i < Packed::size; ++i) {
    const uint32_t address = moved<Tile>(origin, rows + i % 2 * 8, columns + i / 2 * 8);
    asm volatile("st.shared.u32 [%0], %1;" ::"r"(address), "r"(packed.words[i]) : "memory");
  }
}

}  // namespace octavo::attention::cuda::mma::backward
