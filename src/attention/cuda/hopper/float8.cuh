// What float8 needs beyond the 16-bit types: transposed values, and help with long sums.
#pragma once

#include "attention/cuda/hopper/tile.cuh"

namespace octavo::attention::cuda::hopper {

template <int Rows, int Columns>
using Float8Tile = Tile<DType::float8_e4m3, Rows, Columns>;

// A row for each dim, and a column for each key, whose count may be less.
template <int Rows>
using TransposedTile = Float8Tile<Rows, 128>;

// Run by a warp.
template <int Rows>
OCTAVO_DEVICE void fill_rows_with_ones(TransposedTile<Rows>& tile, int first_row) {
  constexpr uint32_t four_ones = 0x38383838;
  auto* words = reinterpret_cast<uint32_t*>(tile.bytes);
  for (int row = first_row; row < Rows; ++row) words[row * warp_threads + lane()] = four_ones;
}

// Each of `Warps` warps takes a share of the dims. The keys come out in the order in which
// pack_up_to leaves the weights.
//
// ldmatrix transposes pairs of bytes, which gives a thread two dims of two keys, and a byte
// permutation then separates the dims. The upper lanes swap the even dim and the odd one, so that
// each stored matrix reaches all banks.
template <int Warps, int Rows, int Keys, int Dim>
OCTAVO_DEVICE void transpose(TransposedTile<Rows>& target, const Float8Tile<Keys, Dim>& source,
                             int warp) {
  constexpr int chunks = Dim / 16 / Warps;
  static_assert(Keys % 32 == 0 && chunks * 16 * Warps == Dim && Dim <= 128);
  const uint32_t first_dim = lane() < 16 ? 0x6420 : 0x7531;
  const uint32_t second_dim = first_dim ^ 0x1111;
  const int stored_dim = warp * chunks * 16 + lane() % 8 * 2 + (lane() / 4 + lane() / 8) % 2;
  // Under the swizzle, an address reaches the next chunks of its row by exclusive or.
  const uint32_t from = source.chunk_address(lane(), warp * chunks);
  const uint32_t to = target.chunk_address(stored_dim, lane() / 16);
#pragma unroll 1
  for (int first_key = 0; first_key < Keys; first_key += 32) {
    uint32_t loaded[chunks][4];
#pragma unroll
    for (int i = 0; i < chunks; ++i) {
      load_matrices_transposed(loaded[i], (from ^ 16 * i) + first_key * Dim);
    }
#pragma unroll
    for (int i = 0; i < chunks; ++i) {
      const auto [a, b, c, d] = loaded[i];
      store_matrices({__byte_perm(a, b, first_dim), __byte_perm(a, b, second_dim),
                      __byte_perm(c, d, first_dim), __byte_perm(c, d, second_dim)},
                     (to ^ first_key) + i * 16 * target.panel_row_bytes);
    }
  }
}

// The tensor cores add float8 products with about 14 bits, so a long sum drops much of every new
// term: a quarter over 16,384 keys. The accumulator is therefore emptied after this many tiles,
// which keeps the loss under 1%.
inline constexpr int unsettled_tiles = 8;

// Where it is emptied to: shared memory, since no registers are left.
template <int Columns>
class SettledSum {
 public:
  // A warp's. Each entry holds four values, two of each row.
  struct Memory {
    float4 entries[Columns / 8][warp_threads];
  };

  OCTAVO_DEVICE void clear() {
    scale_[0] = scale_[1] = 0;
    empty_ = true;
  }

  OCTAVO_DEVICE void scale_rows(const float (&factors)[2]) {
    scale_[0] *= factors[0];
    scale_[1] *= factors[1];
  }

  OCTAVO_DEVICE void add_to(Fragment<Columns>& sum, const Memory& memory) const {
    if (empty_) return;
#pragma unroll
    for (int i = 0; i < sum.size; i += 4) {
      const float4 entry = memory.entries[i / 4][lane()];
      sum[i] += entry.x * scale_[0];
      sum[i + 1] += entry.y * scale_[0];
      sum[i + 2] += entry.z * scale_[1];
      sum[i + 3] += entry.w * scale_[1];
    }
  }

  // The next product must overwrite `sum`, and not add to it.
  OCTAVO_DEVICE void take(Fragment<Columns>& sum, Memory& memory) {
    add_to(sum, memory);
    scale_[0] = scale_[1] = 1;
    empty_ = false;
#pragma unroll
    for (int i = 0; i < sum.size; i += 4) {
      memory.entries[i / 4][lane()] = {sum[i], sum[i + 1], sum[i + 2], sum[i + 3]};
    }
  }

 private:
  float scale_[2];  // Still to be applied to what is in memory.
  bool empty_;
};

}  // namespace octavo::attention::cuda::hopper
