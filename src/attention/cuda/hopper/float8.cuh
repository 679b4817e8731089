// What float8 needs beyond the 16-bit types: transposed values, and help with long sums.
#pragma once

#include "attention/cuda/hopper/tile.cuh"

namespace octavo::attention::cuda::hopper {

template <int Rows, int Columns>
using Float8Tile = Tile<DType::float8_e4m3, Rows, Columns>;

// Run by a warp.
template <int Rows>
OCTAVO_DEVICE void fill_rows_with_ones(Float8Tile<Rows, 128>& tile, int first_row) {
  constexpr uint32_t four_ones = 0x38383838;
  auto* words = reinterpret_cast<uint32_t*>(tile.bytes);
  for (int row = first_row; row < Rows; ++row) words[row * warp_threads + lane()] = four_ones;
}

// Run by a warp. The keys come out in the order in which `pack` leaves the weights.
//
// ldmatrix transposes pairs of bytes, which gives a thread two dims of two keys, and a byte
// permutation then separates the dims. The upper lanes swap the even dim and the odd one, so that
// each stored matrix reaches all banks.
template <int Rows, int Keys, int Dim>
OCTAVO_DEVICE void transpose_32_rows(Float8Tile<Rows, Keys>& target,
                                     const Float8Tile<Keys, Dim>& source, int first_key) {
  constexpr int batch = 4;  // Loads in flight.
  const uint32_t first_dim = lane() < 16 ? 0x6420 : 0x7531;
  const uint32_t second_dim = first_dim ^ 0x1111;
  const int stored_dim = lane() % 8 * 2 + (lane() / 4 + lane() / 8) % 2;
  const uint32_t stored = target.chunk_address(stored_dim, first_key / 16 + lane() / 16);
#pragma unroll
  for (int first_chunk = 0; first_chunk < Dim / 16; first_chunk += batch) {
    uint32_t loaded[batch][4];
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      load_matrices_transposed(loaded[i], source.chunk_address(first_key + lane(), first_chunk + i));
    }
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const auto [a, b, c, d] = loaded[i];
      store_matrices({__byte_perm(a, b, first_dim), __byte_perm(a, b, second_dim),
                      __byte_perm(c, d, first_dim), __byte_perm(c, d, second_dim)},
                     stored + (first_chunk + i) * 16 * Keys);
    }
  }
}

// The tensor cores add float8 products with about 14 bits, so an accumulator that holds thousands
// of terms drops most of each new one. It is emptied after this many tiles.
inline constexpr int unsettled_tiles = 8;

// Takes the leading 8 bits of each accumulator, and leaves it the exact remainder. That needs half
// the registers of a second accumulator.
template <int Columns>
class SettledSum {
 public:
  OCTAVO_DEVICE void clear() {
    scale_[0] = scale_[1] = 1;
#pragma unroll
    for (int i = 0; i < words; ++i) pairs_[i] = 0;
  }

  OCTAVO_DEVICE void scale_rows(const float (&factors)[2]) {
    scale_[0] *= factors[0];
    scale_[1] *= factors[1];
  }

  OCTAVO_DEVICE void add_to(Fragment<Columns>& sum) const {
#pragma unroll
    for (int i = 0; i < sum.size; ++i) sum[i] += at(i) * scale_[sum.half_of(i)];
  }

  OCTAVO_DEVICE void take(Fragment<Columns>& sum) {
    add_to(sum);
    scale_[0] = scale_[1] = 1;
#pragma unroll
    for (int i = 0; i < words; ++i) pairs_[i] = pack<DType::bfloat16>(sum[2 * i], sum[2 * i + 1]);
#pragma unroll
    for (int i = 0; i < sum.size; ++i) sum[i] -= at(i);
  }

 private:
  static constexpr int words = Columns / 4;

  OCTAVO_DEVICE float at(int i) const {
    return __uint_as_float(i % 2 == 0 ? pairs_[i / 2] << 16 : pairs_[i / 2] & 0xffff0000);
  }

  uint32_t pairs_[words];
  float scale_[2];
};

}  // namespace octavo::attention::cuda::hopper
