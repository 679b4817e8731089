// A tile's products with a block in bfloat16, on Intel's matrix unit. Scores and sums are
// float32. The weights are rounded to bfloat16, as they are on a GPU.
//
// Rows arrive as floats that came from bfloat16, so pairing their upper halves loses nothing. A key
// keeps its place in its aligned block, so its sums have the same order in any piece.
#if defined(OCTAVO_ATTENTION_AMX_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_ATTENTION_AMX_PRODUCTS_INL_H
#undef OCTAVO_ATTENTION_AMX_PRODUCTS_INL_H
#else
#define OCTAVO_ATTENTION_AMX_PRODUCTS_INL_H
#endif

#if HWY_TARGET <= HWY_AVX3

#include "attention/cpu/amx.h"
#include "attention/cpu/scratch.h"
#include "attention/cpu/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::attention::HWY_NAMESPACE {

// Has the members of VectorProducts. Words of two bfloat16 are stored as floats.
class AmxProducts {
 public:
  explicit AmxProducts(const Problem& problem)
      : head_dim_(problem.head_dim),
        value_dim_(problem.value_dim),
        key_words_(whole_sides(head_dim_) / 2),
        factor_(query_factor(problem)) {}

  void take(Scratch& scratch) {
    keys_ = scratch.take<float>(block_keys * key_words_);
    values_ = scratch.take<float>(whole_sides(value_dim_) * key_pairs);
    scores_ = scratch.take<float>(held_keys * tile_rows);
  }

  // Scaled queries would not fit bfloat16, so the scores are scaled instead.
  static float factor_of_queries() { return 1; }

  // In place. Of each 32 dims, word j pairs j with j + 16.
  void prepare_queries(float* queries) const {
    const auto at = [&](int dim, int lane) HWY_ATTR {
      return dim < head_dim_ ? hn::Load(f32, queries + dim * tile_rows + lane) : hn::Zero(f32);
    };
    for (int word = 0; word < key_words_; ++word) {
      const int dim = word / lanes * amx::side + word % lanes;
      for (int lane = 0; lane < tile_rows; lane += lanes) {
        hn::Store(paired(at(dim, lane), at(dim + lanes, lane)), f32,
                  queries + word * tile_rows + lane);
      }
    }
  }

  void begin_block(Range block, Block keys, Block values) {
    start_ = block.begin / block_keys * block_keys;
    pair_keys(block, keys);
    pair_values(block, values);
  }

  template <int Vectors>
  HWY_NOINLINE float* score(Range seen, const float* queries, Lookahead& ahead) const {
    const Range lines = whole_sides(seen);
    for (int key = lines.begin; key < lines.end; key += amx::side) {
      for (int lane = 0; lane < Vectors * lanes; lane += amx::side) {
        ahead.step();
        amx::clear_sums();
        for (int word = 0; word < key_words_; word += amx::depth) {
          amx::add_product<amx::Factors::bfloat16>(
              {keys_ + key * key_words_ + word, static_cast<size_t>(key_words_)},
              {queries + word * tile_rows + lane, tile_rows});
        }
        amx::store_sums(line(key) + lane, tile_rows);
      }
    }
    float* const first = line(seen.begin - start_);
    scale_rows({first, tile_rows}, seen.end - seen.begin, Vectors * lanes, factor_);
    return first;
  }

  template <int Vectors>
  HWY_NOINLINE void add_values(Range seen, const float* decay, float* sums,
                               Lookahead& ahead) const {
    const Range lines = whole_sides(seen);
    pair_weights<Vectors>(seen, lines);
    alignas(64) float totals[amx::side * tile_rows];
    for (int dim = 0; dim < value_dim_; dim += amx::side) {
      for (int lane = 0; lane < Vectors * lanes; lane += amx::side) {
        ahead.step();
        amx::clear_sums();
        for (int pair = lines.begin / 2; pair < lines.end / 2; pair += amx::depth) {
          amx::add_product<amx::Factors::bfloat16>({values_ + dim * key_pairs + pair, key_pairs},
                                                   {line(pair) + lane, tile_rows});
        }
        amx::store_sums(totals + lane, tile_rows);
      }
      Floats factors[Vectors];
      OCTAVO_UNROLL
      for (int v = 0; v < Vectors; ++v) factors[v] = hn::Load(f32, decay + v * lanes);
      for (int row = 0; row < std::min(amx::side, value_dim_ - dim); ++row) {
        OCTAVO_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          float* sum = sums + (dim + row) * tile_rows + v * lanes;
          const Floats total = hn::Load(f32, totals + row * tile_rows + v * lanes);
          hn::Store(hn::MulAdd(hn::Load(f32, sum), factors[v], total), f32, sum);
        }
      }
    }
  }

 private:
  static constexpr int key_pairs = block_keys / 2;
  static_assert(lanes == amx::depth && block_keys % amx::side == 0 && tile_rows % amx::side == 0);

  static int whole_sides(int count) { return (count + amx::side - 1) / amx::side * amx::side; }

  // The lines of the block that a product must cover to hold these keys.
  Range whole_sides(Range keys) const {
    return {(keys.begin - start_) / amx::side * amx::side, whole_sides(keys.end - start_)};
  }

  float* line(int index) const { return scores_ + index * tile_rows; }

  static HWY_INLINE Floats paired(Floats first, Floats second) {
    return hn::BitCast(f32, hn::OrAnd(hn::ShiftRight<16>(hn::BitCast(u32, first)),
                                      hn::BitCast(u32, second), hn::Set(u32, 0xffff0000)));
  }

  // As (block_keys, key_words_). The rows outside the block give scores that nothing reads.
  void pair_keys(Range block, Block keys) {
    for (int key = block.begin; key < block.end; ++key) {
      const auto at = [&](int dim) HWY_ATTR {
        return hn::MaskedLoad(hn::FirstN(f32, std::clamp(head_dim_ - dim, 0, lanes)), f32,
                              keys.row(key - block.begin) + dim);
      };
      for (int word = 0; word < key_words_; word += lanes) {
        hn::Store(paired(at(2 * word), at(2 * word + lanes)), f32,
                  keys_ + (key - start_) * key_words_ + word);
      }
    }
  }

  // As (value_dim, key_pairs), with zeros for the keys outside the block.
  void pair_values(Range block, Block values) {
    for (int dim = 0; dim < value_dim_; dim += lanes) {
      const auto at = [&](int key) HWY_ATTR {
        const bool inside = key >= block.begin && key < block.end;
        return inside ? hn::Load(f32, values.row(key - block.begin) + dim) : hn::Zero(f32);
      };
      for (int first = 0; first < key_pairs; first += lanes) {
        Floats square[lanes];
        OCTAVO_UNROLL
        for (int pair = 0; pair < lanes; ++pair) {
          const int key = start_ + 2 * (first + pair);
          square[pair] = paired(at(key), at(key + 1));
        }
        store_transposed(square, values_ + dim * key_pairs + first, key_pairs);
      }
    }
  }

  // In place: the weights of the keys 2p and 2p + 1 go to line p.
  template <int Vectors>
  HWY_INLINE void pair_weights(Range seen, Range lines) const {
    std::fill(line(lines.begin), line(seen.begin - start_), 0.0F);
    std::fill(line(seen.end - start_), line(lines.end), 0.0F);
    const auto rounded = [](const float* weights) HWY_ATTR {
      return hn::BitCast(f32, hn::BitCast(u32, hn::Load(f32, weights)) + hn::Set(u32, 0x8000));
    };
    float* out = line(lines.begin / 2);
    for (const float* in = line(lines.begin), *end = line(lines.end); in != end;
         in += 2 * tile_rows, out += tile_rows) {
      OCTAVO_UNROLL
      for (int lane = 0; lane < Vectors * lanes; lane += lanes) {
        hn::Store(paired(rounded(in + lane), rounded(in + tile_rows + lane)), f32, out + lane);
      }
    }
  }

  const amx::Session session_;
  const int head_dim_;
  const int value_dim_;
  const int key_words_;
  const float factor_;
  int start_ = 0;  // The key of line 0.
  float* keys_{};
  float* values_{};
  float* scores_{};  // (held_keys, tile_rows)
};

}  // namespace octavo::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
#endif
