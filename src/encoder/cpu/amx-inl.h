// Products on Intel's matrix unit.
#if defined(OCTAVO_ENCODER_AMX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_ENCODER_AMX_INL_H
#undef OCTAVO_ENCODER_AMX_INL_H
#else
#define OCTAVO_ENCODER_AMX_INL_H
#endif

#if HWY_TARGET <= HWY_AVX3

#include "attention/cpu/amx.h"
#include "encoder/cpu/int8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::encoder::cpu::HWY_NAMESPACE {

namespace amx = attention::amx;

struct AmxFormat {
  using Session = amx::Session;
  static constexpr int tile_rows = amx::side;
  static constexpr int block_rows = 8 * tile_rows;
  static_assert(tile_columns == amx::side && strip_words == amx::depth && strip_words == lanes);

  static Buffer<int32_t> offsets(const PackedRows& /*weight*/) { return {}; }

  static HWY_INLINE amx::Factor inputs(const Tile& tile, int strip) {
    return {tile.in + strip * tile_rows * strip_words, strip_words};
  }

  static HWY_INLINE amx::Factor weights(const Tile& tile, int strip) {
    tile.fetch_ahead(strip);
    return {tile.panel + strip * panel_strip_words, tile_columns};
  }
};

struct AmxInt8 : AmxFormat {
  using Sum = int32_t;

  static int strips(int columns) { return byte_strips(columns); }
  static float quantize(const Row row) { return quantize_to_full_bytes(row, true); }

  static HWY_NOINLINE void sum(const Tile tile, int32_t* out) {
    amx::clear_sums();
    for (int strip = 0; strip < tile.strips; ++strip) {
      amx::add_product<amx::Factors::int8>(inputs(tile, strip), weights(tile, strip));
    }
    amx::store_sums(out, tile_columns);
  }
};

// One bfloat16 keeps 8 bits, too few to stand in for float32. So each value is the sum of a coarse
// and a fine one, in strips that take turns, and all products but that of the two fine ones are
// summed. That keeps about 15 bits.
struct AmxBfloat16 : AmxFormat {
  using Sum = float;

  static int strips(int columns) { return columns / strip_words; }

  static float quantize(const Row row) {
    const auto upper = hn::Set(u32, 0xffff0000);
    const auto coarse = [&](Floats x) HWY_ATTR { return hn::And(hn::BitCast(u32, x), upper); };
    const auto fine = [&](Floats x) HWY_ATTR {
      return hn::BitCast(u32, x - hn::BitCast(f32, coarse(x))) + hn::Set(u32, 0x8000);
    };
    const auto store = [&](auto first, auto second, int32_t* out) HWY_ATTR {
      hn::Store(hn::BitCast(i32, hn::OrAnd(hn::ShiftRight<16>(first), second, upper)), i32, out);
    };
    int32_t* out = row.out;
    for (int column = 0; column < row.columns; column += 2 * lanes, out += 2 * row.strip_stride) {
      const Floats first = hn::Load(f32, row.values + column);
      const Floats second = hn::Load(f32, row.values + column + lanes);
      store(coarse(first), coarse(second), out);
      store(fine(first), fine(second), out + row.strip_stride);
    }
    return 1;
  }

  static HWY_NOINLINE void sum(const Tile tile, float* out) {
    constexpr auto bfloat16 = amx::Factors::bfloat16;
    amx::clear_sums();
    for (int coarse = 0, fine = 1; fine < tile.strips; coarse += 2, fine += 2) {
      amx::add_product<bfloat16>(inputs(tile, fine), weights(tile, coarse));
      amx::add_product<bfloat16>(inputs(tile, coarse), amx::same_factor);
      amx::add_product<bfloat16>(amx::same_factor, weights(tile, fine));
    }
    amx::store_sums(out, tile_columns);
  }
};

}  // namespace octavo::encoder::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
#endif
