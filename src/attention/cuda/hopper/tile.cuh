// Matrices in shared memory, and the copy engine that fills and empties them.
#pragma once

#include "attention/cuda/hopper/barriers.cuh"
#include "attention/cuda/hopper/tensor_map.h"

namespace octavo::attention::cuda::hopper {

// Stored as panels of columns, each 128 or 64 bytes wide. Within a panel's row the 16-byte chunks
// are swizzled, as the copy engine and the tensor cores expect.
template <DType Type, int Rows, int Columns>
struct alignas(1024) Tile {
  static constexpr DType type = Type;
  static constexpr int rows = Rows;
  static constexpr int row_bytes = Columns * element_bytes(Type);
  static constexpr int panel_row_bytes = row_bytes % 128 == 0 ? 128 : 64;
  static constexpr int panel_columns = panel_row_bytes / element_bytes(Type);
  static constexpr int panel_bytes = Rows * panel_row_bytes;
  static constexpr int panels = row_bytes / panel_row_bytes;
  static_assert(row_bytes % 64 == 0 && Rows % 8 == 0);

  uint8_t bytes[Rows * row_bytes];

  static constexpr Box box() {
    return {Rows, panel_row_bytes, element_bytes(Type)};
  }

  OCTAVO_DEVICE uint32_t address() const { return shared_address(bytes); }

  OCTAVO_DEVICE uint32_t chunk_address(int row, int chunk) const {
    constexpr int chunks = panel_row_bytes / 16;
    const int swizzle = row * chunks / 8 % chunks;
    return address() + chunk / chunks * panel_bytes + row * panel_row_bytes +
           (chunk % chunks ^ swizzle) * 16;
  }
};

// Tokens of one head, in a tensor.
struct TokenSpan {
  int batch;
  int head;
  int first;
  int count;  // A copy stops after these. May be negative.
};

// A box's coordinates in a tensor map.
struct BoxPlace {
  int row;
  int fine;
  int coarse;

  OCTAVO_DEVICE BoxPlace(const TensorMap& map, const TokenSpan& span, int box_rows)
      : row(box_rows - clamped(span.count, 0, box_rows)) {
    const Strides& strides = map.stride_bytes;
    const uint64_t offset =
        span.batch * strides.batch + span.head * strides.head + (span.first - row) * strides.token;
    fine = static_cast<int>((offset >> fine_step_bits) % offset_axis_size);
    coarse = static_cast<int>(offset >> coarse_step_bits);
  }
};

OCTAVO_DEVICE void prefetch_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map.axes));
}

template <class Tile>
OCTAVO_DEVICE void prefetch_tile(const TensorMap& map, const TokenSpan& span) {
  const BoxPlace place(map, span, Tile::rows);
#pragma unroll
  for (int panel = 0; panel < Tile::panels; ++panel) {
    asm volatile("cp.async.bulk.prefetch.tensor.4d.L2.global [%0, {%1, %2, %3, %4}];" ::"l"(&map.axes),
                 "r"(panel * Tile::panel_columns), "r"(place.row), "r"(place.fine), "r"(place.coarse));
  }
}

template <class Tile>
OCTAVO_DEVICE void load_tile(Tile& tile, const TensorMap& map, const TokenSpan& span,
                             Barrier& filled) {
  const BoxPlace place(map, span, Tile::rows);
  filled.arrive_expecting(sizeof tile.bytes);
#pragma unroll
  for (int panel = 0; panel < Tile::panels; ++panel) {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(tile.address() + panel * Tile::panel_bytes),
        "l"(&map.axes), "r"(panel * Tile::panel_columns), "r"(place.row), "r"(place.fine), "r"(place.coarse), "r"(filled.address())
        : "memory");
  }
}

// Both blocks of a cluster call this. Each reads half of the rows, and delivers them to both.
template <class Tile>
OCTAVO_DEVICE void load_tile_together(Tile& tile, const TensorMap& map, TokenSpan span,
                                      Barrier& filled) {
  constexpr uint16_t both_blocks = 0b11;
  const int first_row = blockIdx.x % 2 * (Tile::rows / 2);
  span.first += first_row;
  span.count -= first_row;
  const BoxPlace place(map, span, Tile::rows / 2);
  const uint32_t address = tile.address() + first_row * Tile::panel_row_bytes;
  filled.arrive_expecting(sizeof tile.bytes);
#pragma unroll
  for (int panel = 0; panel < Tile::panels; ++panel) {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::"r"(
            address + panel * Tile::panel_bytes),
        "l"(&map.axes), "r"(panel * Tile::panel_columns), "r"(place.row), "r"(place.fine), "r"(place.coarse), "r"(filled.address()), "h"(both_blocks)
        : "memory");
  }
}

// Returns once the tile has been read.
template <class Tile>
OCTAVO_DEVICE void store_tile(const Tile& tile, const TensorMap& map, const TokenSpan& span) {
  const BoxPlace place(map, span, Tile::rows);
#pragma unroll
  for (int panel = 0; panel < Tile::panels; ++panel) {
    asm volatile(
        "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%1, {%2, %3, %4, %5}], [%0];" ::
            "r"(tile.address() + panel * Tile::panel_bytes),
        "l"(&map.axes), "r"(panel * Tile::panel_columns), "r"(place.row), "r"(place.fine), "r"(place.coarse)
        : "memory");
  }
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// The inverse of load_matrices.
OCTAVO_DEVICE void store_matrices(const uint32_t (&words)[4], uint32_t row_address) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3};" ::"r"(words[0]),
               "r"(words[1]), "r"(words[2]), "r"(words[3]), "r"(row_address)
               : "memory");
}

// A warp reads 16 rows of a tile.
template <DType Type, int Rows, int Columns>
OCTAVO_DEVICE void read_fragment(PackedFragment<Type, Columns>& fragment,
                                 const Tile<Type, Rows, Columns>& tile, int first_row) {
#pragma unroll
  for (int step = 0; step < fragment.size / 4; ++step) {
    load_matrices(fragment.words + 4 * step,
                  tile.chunk_address(first_row + lane() % 16, 2 * step + lane() / 16));
  }
}

// A warp writes 16 rows of a tile, each multiplied by its factor. The fragment may be wider.
template <DType Type, int Rows, int Columns, int Wider>
OCTAVO_DEVICE void write_fragment(Tile<Type, Rows, Columns>& tile, int first_row,
                                  const Fragment<Wider>& fragment, const float (&factors)[2]) {
#pragma unroll
  for (int step = 0; step < Columns / 16; ++step) {
    uint32_t words[4];
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      const int i = 8 * step + 2 * word;
      words[word] = pack<Type>(fragment[i] * factors[word % 2], fragment[i + 1] * factors[word % 2]);
    }
    store_matrices(words, tile.chunk_address(first_row + lane() % 16, 2 * step + lane() / 16));
  }
}

}  // namespace octavo::attention::cuda::hopper
