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
  static_assert(row_bytes % 64 == 0 && Rows % 16 == 0);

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
  int end;  // May lie before `first`, but within the tensor.
};

// A box's place on the two token axes of a tensor map.
struct BoxPlace {
  int row;
  int end;

  OCTAVO_DEVICE BoxPlace(const TokenSpan& span, int box_rows)
      : row(box_rows - clamped(span.end - span.first, 0, box_rows)),
        end(min(span.end, span.first + box_rows)) {}
};

OCTAVO_DEVICE void prefetch_map(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

template <class Tile>
OCTAVO_DEVICE void prefetch_tile(const CUtensorMap& map, const TokenSpan& span) {
  const BoxPlace place(span, Tile::rows);
#pragma unroll
  for (int panel = 0; panel < Tile::panels; ++panel) {
    asm volatile("cp.async.bulk.prefetch.tensor.5d.L2.global [%0, {%1, %2, %3, %4, %5}];" ::"l"(&map),
                 "r"(panel * Tile::panel_columns), "r"(place.row), "r"(place.end), "r"(span.head),
                 "r"(span.batch));
  }
}

template <class Tile>
OCTAVO_DEVICE void load_tile(Tile& tile, const CUtensorMap& map, const TokenSpan& span,
                             Barrier& filled) {
  const BoxPlace place(span, Tile::rows);
  filled.arrive_expecting(sizeof tile.bytes);
#pragma unroll
  for (int panel = 0; panel < Tile::panels; ++panel) {
    asm volatile(
        "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3, %4, %5, %6}], [%7];" ::"r"(tile.address() + panel * Tile::panel_bytes),
        "l"(&map), "r"(panel * Tile::panel_columns), "r"(place.row), "r"(place.end), "r"(span.head),
        "r"(span.batch), "r"(filled.address())
        : "memory");
  }
}

// Both blocks of a cluster call this. Each reads half of the rows, and delivers them to both.
template <class Tile>
OCTAVO_DEVICE void load_tile_together(Tile& tile, const CUtensorMap& map, TokenSpan span,
                                      Barrier& filled) {
  constexpr uint16_t both_blocks = 0b11;
  const int first_row = blockIdx.x % 2 * (Tile::rows / 2);
  span.first += first_row;
  const BoxPlace place(span, Tile::rows / 2);
  const uint32_t address = tile.address() + first_row * Tile::panel_row_bytes;
  filled.arrive_expecting(sizeof tile.bytes);
#pragma unroll
  for (int panel = 0; panel < Tile::panels; ++panel) {
    asm volatile(
        "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster [%0], [%1, {%2, %3, %4, %5, %6}], [%7], %8;" ::"r"(
            address + panel * Tile::panel_bytes),
        "l"(&map), "r"(panel * Tile::panel_columns), "r"(place.row), "r"(place.end), "r"(span.head),
        "r"(span.batch), "r"(filled.address()), "h"(both_blocks)
        : "memory");
  }
}

template <class Tile>
OCTAVO_DEVICE void store_tile(const Tile& tile, const CUtensorMap& map, const TokenSpan& span) {
  const BoxPlace place(span, Tile::rows);
#pragma unroll
  for (int panel = 0; panel < Tile::panels; ++panel) {
    asm volatile(
        "cp.async.bulk.tensor.5d.global.shared::cta.bulk_group [%1, {%2, %3, %4, %5, %6}], [%0];" ::
            "r"(tile.address() + panel * Tile::panel_bytes),
        "l"(&map), "r"(panel * Tile::panel_columns), "r"(place.row), "r"(place.end), "r"(span.head),
        "r"(span.batch)
        : "memory");
  }
  asm volatile("cp.async.bulk.commit_group;");
}

// Returns once this thread's stores have read their tiles.
OCTAVO_DEVICE void wait_for_stores() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }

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

template <DType Type, int Columns>
OCTAVO_DEVICE void write_fragment(Tile<Type, warp_rows, Columns>& tile,
                                  const Fragment<Columns>& fragment) {
#pragma unroll
  for (int step = 0; step < Columns / 16; ++step) {
    uint32_t words[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      words[i] = pack<Type>(fragment[8 * step + 2 * i], fragment[8 * step + 2 * i + 1]);
    }
    store_matrices(words, tile.chunk_address(lane() % 16, 2 * step + lane() / 16));
  }
}

}  // namespace octavo::attention::cuda::hopper
