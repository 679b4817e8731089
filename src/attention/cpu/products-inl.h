// The small matrix products that the kernels are made of. A tile holds one query in each lane.
#if defined(OCTAVO_ATTENTION_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_ATTENTION_PRODUCTS_INL_H
#undef OCTAVO_ATTENTION_PRODUCTS_INL_H
#else
#define OCTAVO_ATTENTION_PRODUCTS_INL_H
#endif

#include "attention/cpu/lookahead.h"
#include "attention/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::attention::HWY_NAMESPACE {

// A product keeps four lines of this many vectors in registers: 16 of 32, or 12 of 16.
inline constexpr int tile_vectors = lanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 3;
inline constexpr int tile_rows = tile_vectors * lanes;
inline constexpr int block_keys = 64;
inline constexpr int held_keys = block_keys + 8;  // A product may run past the last.

// A multiple of every vector's length and of every product's line count.
constexpr int padded(int dim) { return (dim + 15) / 16 * 16; }

// An odd number of cache lines between rows spreads a column over all the cache's sets.
constexpr int row_stride(int dim) { return padded(dim) | 16; }

// Rows of floats, such as keys or values.
struct Block {
  float* data;
  int stride;

  float* row(int index) const { return data + index * stride; }
  Block from(int index) const { return {row(index), stride}; }
};

HWY_INLINE void scale_rows(Block block, int count, int dims, float factor) {
  for (int row = 0; row < count; ++row) {
    for (float* cell = block.row(row); cell < block.row(row) + dims; cell += lanes) {
      hn::Store(hn::Mul(hn::Load(f32, cell), hn::Set(f32, factor)), f32, cell);
    }
  }
}

// totals[line] = the sum over `depth` steps of one scalar times `Vectors` vectors.
template <int Lines, int Vectors>
HWY_INLINE void multiply(const float* scalars, int line_stride, int step_stride,
                         const float* vectors, int vector_stride, int depth,
                         Floats (&totals)[Lines][Vectors]) {
  OCTAVO_UNROLL
  for (int line = 0; line < Lines; ++line) {
    OCTAVO_UNROLL
    for (int v = 0; v < Vectors; ++v) totals[line][v] = hn::Zero(f32);
  }
  const float* const end = vectors + depth * vector_stride;
#pragma GCC unroll 4
  do {
    Floats factors[Vectors];
    OCTAVO_UNROLL
    for (int v = 0; v < Vectors; ++v) factors[v] = hn::Load(f32, vectors + v * lanes);
    OCTAVO_UNROLL
    for (int line = 0; line < Lines; ++line) {
      const Floats scalar = hn::Set(f32, scalars[line * line_stride]);
      OCTAVO_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        totals[line][v] = hn::MulAdd(scalar, factors[v], totals[line][v]);
      }
    }
    scalars += step_stride;
    vectors += vector_stride;
  } while (vectors != end);
}

// A narrow product takes more lines at once, so that enough sums are in flight.
constexpr int product_lines(int vectors) { return vectors <= tile_vectors / 2 ? 8 : 4; }

// scores (keys, tile_rows) = keys times queries (dim, tile_rows). Lines past `count` receive what
// the block's spare rows give, and reach no result.
template <int Vectors>
HWY_NOINLINE void score(const Block keys, int count, const float* queries, int dim, float* scores,
                        Lookahead& ahead) {
  constexpr int lines = product_lines(Vectors);
  for (int key = 0; key < count; key += lines) {
    ahead.step();
    Floats totals[lines][Vectors];
    multiply(keys.row(key), keys.stride, 1, queries, tile_rows, dim, totals);
    OCTAVO_UNROLL
    for (int line = 0; line < lines; ++line) {
      OCTAVO_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        hn::Store(totals[line][v], f32, scores + (key + line) * tile_rows + v * lanes);
      }
    }
  }
}

// sums (dims, tile_rows) = sums times `decay`, plus the values under weights (keys, tile_rows).
// A block is summed from zero and then added, which keeps long sums accurate.
template <int Vectors>
HWY_NOINLINE void add_values(const Block values, int count, const float* weights,
                             const float* decay, int dims, float* sums, Lookahead& ahead) {
  constexpr int lines = product_lines(Vectors);
  for (int dim = 0; dim < dims; dim += lines) {
    ahead.step();
    Floats totals[lines][Vectors];
    multiply(values.data + dim, 1, values.stride, weights, tile_rows, count, totals);
    OCTAVO_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Floats factor = hn::Load(f32, decay + v * lanes);
      OCTAVO_UNROLL
      for (int line = 0; line < lines; ++line) {
        float* sum = sums + (dim + line) * tile_rows + v * lanes;
        hn::Store(hn::MulAdd(hn::Load(f32, sum), factor, totals[line][v]), f32, sum);
      }
    }
  }
}

// Adds to each of `count` rows of `sums` the `depth` rows of `rows`, under its line of `weights`.
// The rows of `sums` past `count` keep their values.
template <int Vectors = tile_vectors>
HWY_NOINLINE void add_rows(const Block weights, int count, Block rows, int depth, int dims,
                           Block sums) {
  constexpr int lines = Vectors == 1 ? 8 : 4;
  for (; dims > (Vectors - 1) * lanes; dims -= Vectors * lanes) {
    for (int first = 0; first < count; first += lines) {
      Floats totals[lines][Vectors];
      multiply(weights.row(first), weights.stride, 1, rows.data, rows.stride, depth, totals);
      OCTAVO_UNROLL
      for (int line = 0; line < lines; ++line) {
        if (first + line >= count) break;
        OCTAVO_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          float* sum = sums.row(first + line) + v * lanes;
          hn::Store(hn::Add(hn::Load(f32, sum), totals[line][v]), f32, sum);
        }
      }
    }
    rows.data += Vectors * lanes;
    sums.data += Vectors * lanes;
  }
  if constexpr (Vectors > 1) {
    if (dims > 0) add_rows<Vectors - 1>(weights, count, rows, depth, dims, sums);
  }
}

}  // namespace octavo::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
