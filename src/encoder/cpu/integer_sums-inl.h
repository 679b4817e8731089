// Sums of integer products in vector registers. Each instruction multiplies the values in a word of
// `x` by those in the same word of `w`, and adds the products to that word of `sums`.
#if defined(OCTAVO_ENCODER_INTEGER_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_ENCODER_INTEGER_SUMS_INL_H
#undef OCTAVO_ENCODER_INTEGER_SUMS_INL_H
#else
#define OCTAVO_ENCODER_INTEGER_SUMS_INL_H
#endif

#include "encoder/cpu/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::encoder::cpu::HWY_NAMESPACE {

// Two int16.
struct WordPairs {
  static HWY_INLINE void add(Words x, Words w, Words& sums) {
    Words odd = hn::Zero(i32);
    const Words even = hn::ReorderWidenMulAccumulate(i32, hn::BitCast(i16, x), hn::BitCast(i16, w),
                                                     hn::Zero(i32), odd);
    const Words products = hn::RearrangeToOddPlusEven(even, odd);
#if HWY_TARGET <= HWY_AVX2
    // GCC would add into the products' register and copy that back.
    asm("vpaddd %1, %0, %0" : "+v"(sums.raw) : "v"(products.raw));
#else
    sums += products;
#endif
  }
};

// Four bytes, unsigned in `x`, into two sums of 16 bits that wrap. x86 saturates each pair of
// products first, so two neighbours in `w` may not add up to more than 128 in size.
struct BytePairs {
  static HWY_INLINE void add(Words x, Words w, Words& sums) {
#if HWY_TARGET <= HWY_AVX2
    Words products;
    asm("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0"
        : "+v"(sums.raw), "=&v"(products.raw)
        : "v"(x.raw), "v"(w.raw));
#else
    constexpr hn::ScalableTag<uint16_t> u16;
#if HWY_TARGET == HWY_SSE4
    const hn::Vec<decltype(u16)> products{_mm_maddubs_epi16(x.raw, w.raw)};
#else
    const auto low_w = hn::ShiftRight<8>(hn::BitCast(i16, hn::ShiftLeft<8>(hn::BitCast(u16, w))));
    const auto high_w = hn::ShiftRight<8>(hn::BitCast(i16, w));
    const auto products =
        hn::And(hn::BitCast(u16, x), hn::Set(u16, 255)) * hn::BitCast(u16, low_w) +
        hn::ShiftRight<8>(hn::BitCast(u16, x)) * hn::BitCast(u16, high_w);
#endif
    sums = hn::BitCast(i32, hn::BitCast(u16, sums) + products);
#endif
  }
};

#if HWY_TARGET <= HWY_AVX2

// Highway 1.0 emits no VNNI, and its target for it leaves out Cascade Lake and Alder Lake.
#undef OCTAVO_VNNI
#if HWY_TARGET == HWY_AVX2
#define OCTAVO_VNNI(name) "%{vex%} " name " %2, %1, %0"
#else
#define OCTAVO_VNNI(name) name " %2, %1, %0"
#endif

struct VnniWordPairs {
  static HWY_INLINE void add(Words x, Words w, Words& sums) {
    asm(OCTAVO_VNNI("vpdpwssd") : "+v"(sums.raw) : "v"(x.raw), "v"(w.raw));
  }
};

// Four bytes, unsigned in `x`, into one sum.
struct VnniBytes {
  static HWY_INLINE void add(Words x, Words w, Words& sums) {
    asm(OCTAVO_VNNI("vpdpbusd") : "+v"(sums.raw) : "v"(x.raw), "v"(w.raw));
  }
};

#endif

// What the formats that sum in vectors share.
struct VectorFormat {
  using Sum = int32_t;
  struct Session {};

  // A tile's sums take three quarters of the registers: 24 of AVX-512's, 12 of AVX2's.
  static constexpr int tile_rows = lanes == 16 ? 12 : 6;
  static constexpr int block_rows = 96;
};

// A tile's sums, which stay in registers because every loop over them is unrolled.
class TileSums {
 public:
  static constexpr int rows = VectorFormat::tile_rows;

  HWY_INLINE TileSums(Words left, Words right) {
#pragma GCC unroll 12
    for (auto& row : sums_) {
      row[0] = left;
      row[1] = right;
    }
  }

  HWY_INLINE explicit TileSums(const int32_t* offsets)
      : TileSums(hn::Load(i32, offsets), hn::Load(i32, offsets + lanes)) {}

  template <class Instruction>
  HWY_INLINE void add_strip(const Tile& tile, int strip) {
    tile.fetch_ahead(strip);
    const int32_t* in = tile.in + strip * rows * strip_words;
    const int32_t* weights = tile.panel + strip * panel_strip_words;
#pragma GCC unroll 2
    for (int word = 0; word < strip_words; ++word, weights += tile_columns) {
      const Words left = hn::Load(i32, weights);
      const Words right = hn::Load(i32, weights + lanes);
#pragma GCC unroll 12
      for (int row = 0; row < rows; ++row) {
        const Words x = hn::Set(i32, in[row * strip_words + word]);
        Instruction::add(x, left, sums_[row][0]);
        Instruction::add(x, right, sums_[row][1]);
      }
    }
  }

  HWY_INLINE void store(int32_t* out) const {
#pragma GCC unroll 24
    for (int i = 0; i < 2 * rows; ++i) hn::Store(sums_[i / 2][i % 2], i32, out + i * lanes);
  }

  // Adds both halves of each word to that word of `out`.
  HWY_INLINE void add_halves_to(int32_t* out) const {
    const Words ones = hn::BitCast(i32, hn::Set(i16, 1));
#pragma GCC unroll 24
    for (int i = 0; i < 2 * rows; ++i) {
      Words total = hn::Load(i32, out + i * lanes);
      WordPairs::add(sums_[i / 2][i % 2], ones, total);
      hn::Store(total, i32, out + i * lanes);
    }
  }

 private:
  Words sums_[rows][2];
};

}  // namespace octavo::encoder::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
