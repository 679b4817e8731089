// A tile of queries, one in each lane, and its way from the tensors and back.
#if defined(OCTAVO_ATTENTION_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_ATTENTION_TILES_INL_H
#undef OCTAVO_ATTENTION_TILES_INL_H
#else
#define OCTAVO_ATTENTION_TILES_INL_H
#endif

#include <algorithm>

#include "attention/cpu/products-inl.h"
#include "attention/cpu/scores-inl.h"
#include "attention/cpu/work.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::attention::HWY_NAMESPACE {

struct alignas(64) Tile {
  int32_t position[tile_rows]{};
  float slope[tile_rows]{};
  uint32_t dropout_start[tile_rows]{};
  uint32_t dropout_salt[tile_rows]{};
  RowCursor first_row;
  int rows;
  Range keys;        // That any row sees.
  Range plain_keys;  // That every row sees.

  Tile(const Problem& problem, const Piece& piece, int index)
      : first_row(problem, piece.key_head, piece.first_row + index * tile_rows),
        rows(std::min(tile_rows, piece.rows - index * tile_rows)) {
    const bool has_slopes = problem.alibi_slopes.data != nullptr;
    const bool drops = problem.dropout.probability > 0;
    const int first = first_row.query();
    int last = first;
    RowCursor row = first_row;
    for (int lane = 0; lane < rows; ++lane, row.advance()) {
      last = row.query();
      position[lane] = piece.sequence.position(last);
      if (has_slopes) slope[lane] = problem.alibi_slopes.at(piece.index, row.head(), 0) * log2_e;
      if (drops) {
        const DropoutRow bits =
            dropout_row(dropout_stream(problem.dropout, piece.index, row.head()), last);
        dropout_start[lane] = bits.start;
        dropout_salt[lane] = bits.salt;
      }
    }
    keys = visible_keys(problem, piece.sequence, first, last);
    plain_keys = {visible_keys(problem, piece.sequence, last, last).begin,
                  visible_keys(problem, piece.sequence, first, first).end};
  }

  // Empty or reversed when the tile sees none of them.
  Range seen_of(Range block) const {
    return {std::max(block.begin, keys.begin), std::min(block.end, keys.end)};
  }

  HWY_INLINE auto drops(int key, int lane, uint32_t threshold) const {
    return is_dropped(dropout_start + lane, dropout_salt + lane, key, threshold);
  }
};

// The lines (keys, tile_rows) of a tile's scores.
struct Scores {
  float* data;
  Range keys;
  const Tile& tile;

  // Replaces each vector by change(vector, key, first lane).
  template <class Change>
  HWY_INLINE void update(Change change) const {
    for (int lane = 0; lane < tile.rows; lane += lanes) {
      float* cell = data + lane;
      for (int key = keys.begin; key < keys.end; ++key, cell += tile_rows) {
        hn::Store(change(hn::Load(f32, cell), key, lane), f32, cell);
      }
    }
  }

  HWY_INLINE Integers offset(int key, int lane) const {
    return hn::Sub(hn::Set(i32, key), hn::Load(i32, tile.position + lane));
  }
};

inline void apply_softcap(const Scores scores, float softcap) {
  scores.update([=](Floats score, int, int) HWY_ATTR { return capped(score, softcap); });
}

inline void apply_bias_and_window(const Scores scores, const Problem& problem) {
  if (problem.alibi_slopes.data != nullptr) {
    scores.update([=](Floats score, int key, int lane) HWY_ATTR {
      return biased(score, hn::Load(f32, scores.tile.slope + lane), scores.offset(key, lane));
    });
  }
  const Range plain = scores.tile.plain_keys;
  if (scores.keys.begin < plain.begin || scores.keys.end > plain.end) {
    const int left = problem.window_left;
    const int right = problem.window_right;
    scores.update([=](Floats score, int key, int lane)
                      HWY_ATTR { return windowed(score, scores.offset(key, lane), left, right); });
  }
}

inline void apply_dropout(const Scores weights, uint32_t threshold) {
  weights.update([=](Floats weight, int key, int lane) HWY_ATTR {
    return hn::IfThenZeroElse(weights.tile.drops(key, lane, threshold), weight);
  });
}

// One tensor's rows, as a piece reads or writes them.
template <class Memory>
class RowAccess {
 public:
  RowAccess(const Problem& problem, const Piece& piece, const Operand<Memory>& tensor, int dims)
      : problem_(problem), piece_(piece), tensor_(tensor), dtype_(problem.dtype), dims_(dims) {}

  int dims() const { return dims_; }

  HWY_INLINE void read(const RowCursor& query, float* row) const {
    read_row(dtype_, tensor_.data, query.offset_in(tensor_.strides, piece_.sequence), dims_, row);
  }

  HWY_INLINE void write(const RowCursor& query, const float* row) const {
    write_row(dtype_, tensor_.data, query.offset_in(tensor_.strides, piece_.sequence), dims_, row);
  }

  void read_keys(Range keys, Block block) const {
    for_each_key(problem_, piece_.index, piece_.sequence, keys, tensor_.strides, piece_.key_head,
                 [*this, block](int row, int64_t start)
                     HWY_ATTR { read_row(dtype_, tensor_.data, start, dims_, block.row(row)); });
  }

  void write_keys(Range keys, Block block) const {
    for_each_key(problem_, piece_.index, piece_.sequence, keys, tensor_.strides, piece_.key_head,
                 [*this, block](int row, int64_t start)
                     HWY_ATTR { write_row(dtype_, tensor_.data, start, dims_, block.row(row)); });
  }

 private:
  const Problem& problem_;
  const Piece& piece_;
  Operand<Memory> tensor_;
  DType dtype_;
  int dims_;
};

// Part `index` of `count` about equal ones.
inline Range part_of(Range keys, int index, int count) {
  const int length = keys.end - keys.begin;
  return {keys.begin + length * index / count, keys.begin + length * (index + 1) / count};
}

// Fills `rows` (tile_rows, dims) with the tile's rows of a tensor, and `columns` (dims, tile_rows)
// with the same times `factor`. Spare lanes get zeros.
inline void read_tile(const RowAccess<const void> tensor, const Tile& tile, float factor,
                      Block rows, float* columns) {
  RowCursor row = tile.first_row;
  for (int first = 0; first < tile.rows; first += lanes) {
    const int end = std::min(first + lanes, tile.rows);
    for (int lane = first; lane < end; ++lane, row.advance()) tensor.read(row, rows.row(lane));
    std::fill(rows.row(end), rows.row(first + lanes), 0.0F);
    for (int dim = 0; dim < tensor.dims(); dim += lanes) {
      copy_transposed(rows.row(first) + dim, rows.stride, hn::Set(f32, factor),
                      columns + dim * tile_rows + first, tile_rows);
    }
  }
}

// Writes `columns` (dims, tile_rows) times each lane's factor, by way of `lanes` rows of `staging`.
// A factor of zero gives zeros, whatever the column holds.
inline void write_tile(const RowAccess<void> tensor, const Tile& tile, const float* factors,
                       const float* columns, Block staging) {
  RowCursor row = tile.first_row;
  for (int first = 0; first < tile.rows; first += lanes) {
    for (int dim = 0; dim < tensor.dims(); dim += lanes) {
      copy_transposed(columns + dim * tile_rows + first, tile_rows, hn::Load(f32, factors + first),
                      staging.data + dim, staging.stride);
    }
    for (int lane = first; lane < std::min(first + lanes, tile.rows); ++lane, row.advance()) {
      float* result = staging.row(lane - first);
      if (factors[lane] == 0) std::fill_n(result, tensor.dims(), 0.0F);
      tensor.write(row, result);
    }
  }
}

}  // namespace octavo::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
