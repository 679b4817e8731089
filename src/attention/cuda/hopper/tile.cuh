// Matrices in shared memory, and the copy engine that fills and empties them.
#pragma once

#include "attention/cuda/hopper/barriers.cuh"
#include "attention/cuda/hopper/tensor_map.h"
#include "attention/cuda/tile.cuh"

namespace octavo::attention::cuda::hopper {

template <DType Type, int Rows, int Columns>
struct alignas(1024) Tile : SwizzledTile<Type, Rows, Columns> {
  static_assert(Columns * element_bytes(Type) % 64 == 0);

  static constexpr Box box() { return {Rows, Tile::panel_row_bytes, element_bytes(Type)}; }
};

// Tokens of one head, in a tensor.
struct TokenSpan {
  int batch;
  int head;
  int first;
  int count;  // A copy stops after these.
};

// A box's coordinates in a tensor map.
class BoxPlace {
 public:
  template <class Map>
  OCTAVO_DEVICE BoxPlace(const Map& map, const TokenSpan& span, int box_rows)
      : row_(box_rows - clamped(span.count, 0, box_rows)),
        offset_(span.batch * map.stride_bytes.batch + span.head * map.stride_bytes.head +
                (span.first - row_) * map.stride_bytes.token) {}

  // To the full box that ends where this one's tokens begin.
  OCTAVO_DEVICE void retreat(const TensorMap& map, int box_rows) {
    offset_ += (row_ - box_rows) * map.stride_bytes.token;
    row_ = 0;
  }

  OCTAVO_DEVICE int row() const { return row_; }
  OCTAVO_DEVICE int fine() const { return (offset_ >> fine_step_bits) % offset_axis_size; }
  OCTAVO_DEVICE int coarse() const { return offset_ >> coarse_step_bits; }

 private:
  int row_;
  uint64_t offset_;  // In bytes.
};

// Rows that end within a cache line share it with the next head, which comes soon.
template <Reuse Expected, class Tile>
OCTAVO_DEVICE uint64_t cache_policy() {
  uint64_t policy;
  if constexpr (Expected == Reuse::never && Tile::row_bytes % 128 == 0) {
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  } else {
    asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(policy));
  }
  return policy;
}

OCTAVO_DEVICE void prefetch_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map.axes));
}

// Fills as many rows of a tile as the map's box has.
template <Reuse Expected, class Tile>
OCTAVO_DEVICE void load_box(Tile& tile, int first_row, const CUtensorMap& axes,
                            const BoxPlace& place, Barrier& filled) {
  const uint32_t first = tile.address() + first_row * Tile::panel_row_bytes;
#pragma unroll
  for (int panel = 0; panel < Tile::panels; ++panel) {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
        " [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::"r"(first + panel * Tile::panel_bytes),
        "l"(&axes), "r"(panel * Tile::panel_columns), "r"(place.row()), "r"(place.fine()),
        "r"(place.coarse()), "r"(filled.address()), "l"(cache_policy<Expected, Tile>())
        : "memory");
  }
}

template <Reuse Expected, class Tile>
OCTAVO_DEVICE void load_tile(Tile& tile, const TensorMap& map, const BoxPlace& place,
                             Barrier& filled) {
  filled.arrive_expecting(sizeof tile.bytes);
  load_box<Expected>(tile, 0, map.axes, place, filled);
}

// Returns once the tile has been read.
template <class Tile>
OCTAVO_DEVICE void store_tile(const Tile& tile, const TensorMap& map, const BoxPlace& place) {
#pragma unroll
  for (int panel = 0; panel < Tile::panels; ++panel) {
    asm volatile(
        "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group.L2::cache_hint"
        " [%1, {%2, %3, %4, %5}], [%0], %6;" ::"r"(tile.address() + panel * Tile::panel_bytes),
        "l"(&map.axes), "r"(panel * Tile::panel_columns), "r"(place.row()), "r"(place.fine()),
        "r"(place.coarse()), "l"(cache_policy<Reuse::never, Tile>())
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
      words[word] =
          pack<Type>(fragment[i] * factors[word % 2], fragment[i + 1] * factors[word % 2]);
    }
    store_matrices(words, tile.chunk_address(first_row + lane() % 16, 2 * step + lane() / 16));
  }
}

}  // namespace octavo::attention::cuda::hopper
