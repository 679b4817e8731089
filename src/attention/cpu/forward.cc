// Attention with an online softmax, one query in each SIMD lane.
//
// A tile of queries is held transposed, as are its scores and its sums. Both products then multiply
// vectors of queries by one broadcast element of a key or a value, and the softmax needs no sum
// across lanes. Keys and values pass in blocks, each converted once for all the tiles of a piece.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "attention/cpu/cpu.h"
#include "attention/cpu/scratch.h"
#include "attention/cpu/splits.h"
#include "attention/cpu/targets.h"
#include "attention/cpu/work.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "attention/cpu/forward.cc"
#include <hwy/foreach_target.h>
// Highway needs the header above to come first.
#include "attention/cpu/block_products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::attention::HWY_NAMESPACE {
namespace {

// A piece's queries and sums stay in a 512 kB second-level cache while its keys stream past. More
// rows would spread the cost of copying those keys further.
constexpr int resident_floats = 96 * 1024;

// What each row of a tile carries from block to block.
struct alignas(64) Softmax {
  float largest[tile_rows];  // Finite from the start, so that no infinity is taken from another.
  float sum[tile_rows];

  float log_sum_exp(int lane) const {
    return largest[lane] * std::numbers::ln2 + std::log(sum[lane]);
  }
};

struct ForwardTile : Tile {
  using Tile::Tile;

  Softmax softmax;
  float* queries;  // (head_dim, tile_rows), scaled.
  float* sums;     // (value_dim, tile_rows): the weighted values so far.
};

// Turns scores into weights under the new maximum. `decay` brings the earlier sums to it.
template <int Vectors>
HWY_NOINLINE void weigh(float* scores, int count, Softmax& rows, float* decay) {
  Floats largest[Vectors];
  Floats sum[Vectors];
  OCTAVO_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    largest[v] = hn::Load(f32, rows.largest + v * lanes);
    sum[v] = hn::Zero(f32);
  }
  float* const end = scores + count * tile_rows;
  for (const float* line = scores; line != end; line += tile_rows) {
    OCTAVO_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      largest[v] = hn::Max(largest[v], hn::Load(f32, line + v * lanes));
    }
  }
  for (float* line = scores; line != end; line += tile_rows) {
    OCTAVO_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Floats weight = exp2(hn::Sub(hn::Load(f32, line + v * lanes), largest[v]));
      hn::Store(weight, f32, line + v * lanes);
      sum[v] = hn::Add(sum[v], weight);
    }
  }
  OCTAVO_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const int lane = v * lanes;
    const Floats factor = exp2(hn::Sub(hn::Load(f32, rows.largest + lane), largest[v]));
    hn::Store(factor, f32, decay + lane);
    hn::Store(largest[v], f32, rows.largest + lane);
    hn::Store(hn::MulAdd(hn::Load(f32, rows.sum + lane), factor, sum[v]), f32, rows.sum + lane);
  }
}

// Computes one piece in its thread's scratch memory.
template <class Products>
class Worker {
 public:
  Worker(const Problem& problem, const Piece& piece, const Piece* following)
      : problem_(problem),
        piece_(piece),
        following_(following),
        tile_count_((piece.rows + tile_rows - 1) / tile_rows),
        products_(problem),
        ahead_(problem, 1) {
    keys_.stride = row_stride(problem.head_dim);
    values_.stride = row_stride(problem.value_dim);
    staging_.stride = std::max(keys_.stride, values_.stride);
    Scratch::divide([&](Scratch& scratch) {
      keys_.data = scratch.take<float>(held_keys * keys_.stride);
      values_.data = scratch.take<float>(held_keys * values_.stride);
      staging_.data = scratch.take<float>(tile_rows * staging_.stride);
      products_.take(scratch);
      tiles_ = scratch.take<ForwardTile>(tile_count_);
      columns_ = scratch.take<float>(tile_count_ * tile_floats());
    });
  }

  // Tiles open in the first block and close in the last, so that their rows are fetched in passing.
  void run() {
    const RowAccess keys{problem_, piece_, problem_.key, problem_.head_dim};
    const RowAccess values{problem_, piece_, problem_.value, problem_.value_dim};
    const Range seen = visible_keys(problem_, piece_);
    for (Range block = first_block(seen);; block = first_block({block.end, seen.end})) {
      keys.read_keys(block, keys_);
      values.read_keys(block, values_);
      products_.begin_block(block, keys_, values_);
      for (int index = 0; index < tile_count_; ++index) {
        if (block.begin == seen.begin) open(index);
        look_ahead(index, block, seen);
        ahead_.start();
        attend<tile_vectors>(tiles_[index], block);
        ahead_.finish();
        if (block.end == seen.end) close(tiles_[index]);
      }
      if (block.end == seen.end) return;
    }
  }

 private:
  // Blocks end at multiples of their length, so a tile meets the same ones in any piece.
  static Range first_block(Range keys) {
    return {keys.begin, std::min(keys.end, (keys.begin / block_keys + 1) * block_keys)};
  }

  // Lists what to fetch while tile `index` attends to `block`.
  void look_ahead(int index, Range block, Range seen) {
    const auto add_queries = [&](const Piece& piece, int tile) {
      ahead_.add_rows(piece, tile * tile_rows, tile_rows, problem_.query, problem_.head_dim);
    };
    const auto add_keys = [&](const Piece& piece, Range keys) {
      ahead_.add_keys(piece, part_of(first_block(keys), index, tile_count_));
    };
    if (block.begin == seen.begin) add_queries(piece_, index + 1);
    if (block.end < seen.end) return add_keys(piece_, {block.end, seen.end});
    ahead_.add_rows(piece_, index * tile_rows, tile_rows, problem_.out, problem_.value_dim);
    if (following_ == nullptr) return;
    add_keys(*following_, visible_keys(problem_, *following_));
    if (index + 1 == tile_count_) add_queries(*following_, 0);
  }

  int tile_floats() const {
    return (padded(problem_.head_dim) + padded(problem_.value_dim)) * tile_rows;
  }

  void open(int index) {
    ForwardTile& tile = *new (tiles_ + index) ForwardTile(problem_, piece_, index);
    tile.queries = columns_ + index * tile_floats();
    tile.sums = tile.queries + padded(problem_.head_dim) * tile_rows;
    start_softmax(tile);
    read_tile({problem_, piece_, problem_.query, problem_.head_dim}, tile,
              products_.factor_of_queries(), staging_, tile.queries);
    products_.prepare_queries(tile.queries);
    std::fill_n(tile.sums, padded(problem_.value_dim) * tile_rows, 0.0F);
  }

  void start_softmax(ForwardTile& tile) const {
    std::ranges::fill(tile.softmax.largest, std::numeric_limits<float>::lowest());
    std::ranges::fill(tile.softmax.sum, 0.0F);
    if (problem_.sinks.data == nullptr) return;
    RowCursor row = tile.first_row;
    for (int lane = 0; lane < tile.rows; ++lane, row.advance()) {
      const float sink = problem_.sinks.at(piece_.index, row.head(), -infinity) * log2_e;
      if (sink != -infinity) {
        tile.softmax.largest[lane] = sink;
        tile.softmax.sum[lane] = 1;
      }
    }
  }

  template <int Vectors>
  void attend(ForwardTile& tile, Range block) {
    if constexpr (Vectors > 1) {
      if (tile.rows <= (Vectors - 1) * lanes) return attend<Vectors - 1>(tile, block);
    }
    const Range seen = tile.seen_of(block);
    const int count = seen.end - seen.begin;
    if (count <= 0) return;
    const Scores scores{products_.template score<Vectors>(seen, tile.queries, ahead_), seen, tile};
    HWY_ALIGN float decay[tile_rows];

    if (problem_.softcap > 0) apply_softcap(scores, problem_.softcap);
    apply_bias_and_window(scores, problem_);
    weigh<Vectors>(scores.data, count, tile.softmax, decay);
    if (problem_.dropout.probability > 0) {
      apply_dropout(scores, dropout_threshold(problem_.dropout));
    }
    products_.template add_values<Vectors>(seen, decay, tile.sums, ahead_);
  }

  void close(const ForwardTile& tile) const {
    const bool may_be_blind = tile.plain_keys.begin >= tile.plain_keys.end;
    const float kept = 1 - problem_.dropout.probability;
    HWY_ALIGN float factors[tile_rows] = {};
    RowCursor row = tile.first_row;
    for (int lane = 0; lane < tile.rows; ++lane, row.advance()) {
      const bool blind = may_be_blind && sees_nothing(problem_, piece_.sequence, row.query());
      factors[lane] = blind ? 0 : 1 / (tile.softmax.sum[lane] * kept);
      if (problem_.log_sum_exp != nullptr) {
        log_sum_exp_at(problem_, piece_.sequence, row.query(), row.head()) =
            blind ? infinity : tile.softmax.log_sum_exp(lane);
      }
    }
    write_tile({problem_, piece_, problem_.out, problem_.value_dim}, tile, factors, tile.sums,
               staging_);
  }

  const Problem& problem_;
  const Piece piece_;
  const Piece* const following_;
  const int tile_count_;
  Products products_;
  Lookahead ahead_;
  Block staging_{};  // For rows on their way into a tile or out of it.
  Block keys_{};
  Block values_{};
  ForwardTile* tiles_{};
  float* columns_{};  // The tiles' queries and sums.
};

}  // namespace

void attend_in_tiles(const Problem& problem, int threads) {
  const int most_rows = resident_floats / (problem.head_dim + problem.value_dim);
  const Pieces pieces{problem, tile_rows, most_rows, threads};
  pieces.share(threads, [&](size_t number, const Piece* following) {
    with_products(problem, [&]<class Products>() HWY_ATTR {
      Worker<Products>{problem, pieces[number], following}.run();
    });
  });
}

}  // namespace octavo::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo::attention {

void cpu_forward(const Problem& problem, int threads) {
  threads = useful_threads(problem, threads);
  if (suits_decode(problem)) return cpu_decode(problem, threads);
  OCTAVO_KERNEL(instruction_set(), attend_in_tiles)(problem, threads);
}

}  // namespace octavo::attention
#endif
