// The layout of a matrix in shared memory.
#pragma once

#include "attention/cuda/warp.cuh"

namespace octavo::attention::cuda {

// Stored as panels of columns, each 128, 64 or 32 bytes wide. Within a panel's row the 16-byte
// chunks are swizzled, which spreads a chunk of any eight rows over all banks. Hopper's copy engine
// and tensor cores expect this very pattern. It repeats every eight rows.
template <DType Type, int Rows, int Columns>
struct alignas(128) SwizzledTile {
  static constexpr int rows = Rows;
  static constexpr int row_bytes = Columns * element_bytes(Type);
  static constexpr int panel_row_bytes = row_bytes % 128 == 0 ? 128 : row_bytes % 64 == 0 ? 64 : 32;
  static constexpr int panel_columns = panel_row_bytes / element_bytes(Type);
  static constexpr uint32_t panel_chunks = panel_row_bytes / 16;
  static constexpr int panel_bytes = Rows * panel_row_bytes;
  static constexpr int panels = row_bytes / panel_row_bytes;
  static_assert(row_bytes % 32 == 0 && Rows % 8 == 0);

  uint8_t bytes[Rows * row_bytes];

  OCTAVO_DEVICE uint32_t address() const { return shared_address(bytes); }

  OCTAVO_DEVICE uint32_t chunk_address(uint32_t row, uint32_t chunk) const {
    const uint32_t swizzle = row * panel_chunks / 8 % panel_chunks;
    return address() + chunk / panel_chunks * panel_bytes + row * panel_row_bytes +
           (chunk % panel_chunks ^ swizzle) * 16;
  }
};

}  // namespace octavo::attention::cuda
