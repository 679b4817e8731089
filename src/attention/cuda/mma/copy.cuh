// Fills a tile from global memory.
#pragma once

#include "attention/cuda/mma/instructions.cuh"
#include "attention/cuda/tile.cuh"

namespace octavo::attention::cuda::mma {

// A block's `Threads` threads call `start`, do other work and call `finish`. The tile must be free
// from the start, and may be read after await_copies and a barrier.
template <class Tile, int Threads>
class TileCopy {
 public:
  // Row r is at row_at(r), which is asked only about the first `rows`, at least one. Whatever lies
  // past `rows` and `dim` is not read, and becomes zero.
  template <class RowAt>
  OCTAVO_DEVICE void gather(Tile& tile, RowAt row_at, int rows, int dim) {
    // The lanes that share rows each find one of them.
    static_assert(passes <= Tile::panel_chunks);
    const int row = first_row() + threadIdx.x % Tile::panel_chunks * pass_rows;
    const auto found = reinterpret_cast<uint64_t>(row_at(min(row, rows - 1)));
#pragma unroll
    for (int pass = 0; pass < passes; ++pass) {
      const uint64_t from = __shfl_sync(all_lanes, found, pass, Tile::panel_chunks);
      start_row(tile, pass, reinterpret_cast<const uint16_t*>(from) + first_column(), rows, dim);
    }
  }

  // The same for rows that are `stride` elements apart.
  OCTAVO_DEVICE void start(Tile& tile, const uint16_t* first, int64_t stride, int rows, int dim) {
    const uint16_t* from = first + first_row() * stride + first_column();
#pragma unroll
    for (int pass = 0; pass < passes; ++pass, from += pass_rows * stride) {
      start_row(tile, pass, from, rows, dim);
    }
  }

  OCTAVO_DEVICE void finish(Tile& tile) const {
#pragma unroll
    for (int pass = 0; pass < passes; ++pass) {
      if (!takes_part(pass)) return;
#pragma unroll
      for (int panel = 0; panel < Tile::panels; ++panel) {
        chunks_[pass][panel].finish(address(tile, pass, panel));
      }
    }
  }

 private:
  // In each pass a thread has one row, and the same chunk of each panel.
  static constexpr int pass_rows = Threads / Tile::panel_chunks;
  static constexpr int passes = divide_up(Tile::rows, pass_rows);
  static_assert(pass_rows % 8 == 0);

  static OCTAVO_DEVICE int first_row() {
    __builtin_assume(threadIdx.x < Threads);
    return threadIdx.x / Tile::panel_chunks;
  }
  static OCTAVO_DEVICE int first_column() { return threadIdx.x % Tile::panel_chunks * 8; }

  static OCTAVO_DEVICE bool takes_part(int pass) {
    return (pass + 1) * pass_rows <= Tile::rows || first_row() < Tile::rows % pass_rows;
  }

  static OCTAVO_DEVICE uint32_t address(const Tile& tile, int pass, int panel) {
    return tile.chunk_address(first_row(), threadIdx.x % Tile::panel_chunks) +
           pass * pass_rows * Tile::panel_row_bytes + panel * Tile::panel_bytes;
  }

  OCTAVO_DEVICE void start_row(Tile& tile, int pass, const uint16_t* from, int rows, int dim) {
    if (!takes_part(pass)) return;
    const bool present = rows - first_row() > pass * pass_rows;
#pragma unroll
    for (int panel = 0; panel < Tile::panels; ++panel) {
      const int column = panel * Tile::panel_columns;
      chunks_[pass][panel].start(address(tile, pass, panel), from + column,
                                 present && dim - first_column() > column);
    }
  }

  ChunkCopy chunks_[passes][Tile::panels];
};

}  // namespace octavo::attention::cuda::mma
