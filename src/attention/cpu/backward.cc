// The gradients of attention, one query in each SIMD lane.
//
// A piece keeps its queries and their gradients while the keys pass in blocks. With the weights P
// drawn again from the log-sum-exp, and D = dot(out, dO), a tile and a block give
//   dS = P (dO V^T - D),   dQ += dS K,   dK += dS^T Q,   dV += P^T dO.
// The pieces of a key head add to a block's dK and dV in a fixed order, as a relay, so the result
// does not depend on the threads.
#include <algorithm>
#include <numbers>

#include "attention/cpu/cpu.h"
#include "attention/cpu/relay.h"
#include "attention/cpu/scratch.h"
#include "attention/cpu/targets.h"
#include "attention/cpu/work.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "attention/cpu/backward.cc"
#include <hwy/foreach_target.h>
// Highway needs the header above to come first.
#include "attention/cpu/block_products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::attention::HWY_NAMESPACE {
namespace {

// Of the tiles' memory. More rows spread the cost of passing the keys and their sums.
constexpr int resident_floats = 160 * 1024;

struct BackwardTile : Tile {
  using Tile::Tile;

  HWY_ALIGN float log_sum[tile_rows];  // In units of log 2; infinite in spare lanes.
  HWY_ALIGN float out_dot[tile_rows];  // D.
  Block queries;                       // (tile_rows, head_dim)
  Block out_gradients;                 // (tile_rows, value_dim)
  float* query_columns;                // (head_dim, tile_rows), as the products take them.
  float* out_gradient_columns;         // (value_dim, tile_rows)
  float* query_gradients;              // (head_dim, tile_rows)
};

// Turns scores into P, and the gradients of the weights into dS.
template <int Vectors>
HWY_NOINLINE void differentiate(float* HWY_RESTRICT scores, float* HWY_RESTRICT gradients,
                                int count, const BackwardTile& tile) {
  for (int cell = 0; cell < count * tile_rows; cell += tile_rows) {
    OCTAVO_UNROLL
    for (int lane = 0; lane < Vectors * lanes; lane += lanes) {
      // Rounding can leave a very large score above its log-sum-exp.
      const Floats power =
          hn::Sub(hn::Load(f32, scores + cell + lane), hn::Load(f32, tile.log_sum + lane));
      const Floats weight = exp2(hn::Min(hn::Zero(f32), power));
      const Floats excess =
          hn::Sub(hn::Load(f32, gradients + cell + lane), hn::Load(f32, tile.out_dot + lane));
      hn::Store(weight, f32, scores + cell + lane);
      hn::Store(hn::Mul(weight, excess), f32, gradients + cell + lane);
    }
  }
}

// A block's dK and dV.
struct KeySums {
  Block keys;
  Block values;
};

// The blocks, by number, that hold the keys that a piece sees.
Range blocks_of(const Problem& problem, const Piece& piece) {
  const Range keys = visible_keys(problem, piece);
  if (keys.begin == keys.end) return {0, 0};
  return {keys.begin / block_keys, (keys.end + block_keys - 1) / block_keys};
}

Range keys_of(const Piece& piece, int block) {
  return {block * block_keys, std::min((block + 1) * block_keys, piece.sequence.keys)};
}

// Computes one piece in its thread's scratch memory.
template <class Products>
class Worker {
 public:
  Worker(const BackwardProblem& backward, const Piece& piece, const Piece* following)
      : backward_(backward),
        problem_(backward.forward),
        piece_(piece),
        following_(following),
        tile_count_((piece.rows + tile_rows - 1) / tile_rows),
        kept_(1 - problem_.dropout.probability) {
    keys_.stride = row_stride(problem_.head_dim);
    values_.stride = row_stride(problem_.value_dim);
    Scratch::divide([&](Scratch& scratch) {
      keys_.data = scratch.take<float>(held_keys * keys_.stride);
      values_.data = scratch.take<float>(held_keys * values_.stride);
      own_sums_ = scratch.take<float>(sum_floats());
      products_.take(scratch);
      gradients_ = scratch.take<float>(held_keys * tile_rows);
      capped_ = scratch.take<float>(held_keys * tile_rows);
      tiles_ = scratch.take<BackwardTile>(tile_count_);
      tile_memory_ = scratch.take<float>(tile_count_ * tile_floats());
    });
  }

  // The piece before this one in the relay begins at the block `taken`, and the one after it ends
  // at `passed`. Only those blocks' sums go through the relay's memory.
  void run(Relay::Leg& leg, int taken, int passed) {
    const int all_blocks = (piece_.sequence.keys + block_keys - 1) / block_keys;
    float* const shared = leg.memory(size_t{1} * all_blocks * sum_floats());
    const Range blocks = blocks_of(problem_, piece_);
    const RowAccess keys{problem_, piece_, problem_.key, problem_.head_dim};
    const RowAccess values{problem_, piece_, problem_.value, problem_.value_dim};
    for (int index = 0; index < tile_count_; ++index) open(index);
    for (int number = blocks.begin; number < blocks.end; ++number) {
      const Range block = keys_of(piece_, number);
      const bool is_first = number < taken;
      const bool is_last = number >= passed;
      float* memory = is_first && is_last ? own_sums_ : shared + size_t{1} * number * sum_floats();
      keys.read_keys(block, keys_);
      values.read_keys(block, values_);
      products_.begin_block(block, keys_, values_);
      if (is_first) {
        std::fill_n(memory, sum_floats(), 0.0F);
      } else {
        leg.wait_for(number);
      }
      // Last rows first, as the pieces come, so that the order does not depend on their size.
      for (int index = tile_count_ - 1; index >= 0; --index) {
        look_ahead(index, number, blocks, is_last);
        ahead_.start();
        attend<tile_vectors>(tiles_[index], block, sums_in(memory));
        ahead_.finish();
      }
      if (is_last) write_sums(block, sums_in(memory));
      leg.finish(number);
    }
    HWY_ALIGN float factors[tile_rows];
    std::ranges::fill(factors, problem_.scale);
    const RowAccess gradient{problem_, piece_, backward_.query_gradient, problem_.head_dim};
    for (int index = 0; index < tile_count_; ++index) {
      write_tile(gradient, tiles_[index], factors, tiles_[index].query_gradients, keys_);
    }
  }

 private:
  int sum_floats() const { return block_keys * (keys_.stride + values_.stride); }

  KeySums sums_in(float* memory) const {
    return {{memory, keys_.stride}, {memory + block_keys * keys_.stride, values_.stride}};
  }

  int tile_floats() const {
    const int columns = 2 * padded(problem_.head_dim) + padded(problem_.value_dim);
    return (keys_.stride + values_.stride + columns) * tile_rows;
  }

  // Lists what to fetch while tile `index` attends to the block `number`.
  void look_ahead(int index, int number, Range blocks, bool writes_sums) {
    const auto add_keys = [&](const Piece& piece, int block) {
      ahead_.add_keys(piece, part_of(keys_of(piece, block), index, tile_count_));
    };
    const int first = index * tile_rows;
    if (writes_sums) {
      const Range keys = part_of(keys_of(piece_, number), index, tile_count_);
      ahead_.add_keys(piece_, keys, backward_.key_gradient, problem_.head_dim);
      ahead_.add_keys(piece_, keys, backward_.value_gradient, problem_.value_dim);
    }
    if (number == blocks.begin) {
      ahead_.add_rows(piece_, first, tile_rows, backward_.query_gradient, problem_.head_dim);
    }
    if (number + 1 < blocks.end) return add_keys(piece_, number + 1);
    if (following_ == nullptr) return;
    add_keys(*following_, blocks_of(problem_, *following_).begin);
    ahead_.add_rows(*following_, first, tile_rows, problem_.query, problem_.head_dim);
    ahead_.add_rows(*following_, first, tile_rows, problem_.out, problem_.value_dim);
    ahead_.add_rows(*following_, first, tile_rows, backward_.out_gradient, problem_.value_dim);
  }

  void open(int index) {
    BackwardTile& tile = *new (tiles_ + index) BackwardTile(problem_, piece_, index);
    const int dim = problem_.head_dim;
    const int value_dim = problem_.value_dim;
    tile.queries = {tile_memory_ + index * tile_floats(), keys_.stride};
    tile.out_gradients = {tile.queries.row(tile_rows), values_.stride};
    tile.query_columns = tile.out_gradients.row(tile_rows);
    tile.query_gradients = tile.query_columns + padded(dim) * tile_rows;
    tile.out_gradient_columns = tile.query_gradients + padded(dim) * tile_rows;

    read_tile({problem_, piece_, problem_.query, dim}, tile, products_.factor_of_queries(),
              tile.queries, tile.query_columns);
    products_.prepare_queries(tile.query_columns);
    read_tile({problem_, piece_, backward_.out_gradient, value_dim}, tile, 1, tile.out_gradients,
              tile.out_gradient_columns);
    find_out_dots(tile);
    std::fill_n(tile.query_gradients, padded(dim) * tile_rows, 0.0F);
    std::ranges::fill(tile.log_sum, infinity);
    RowCursor row = tile.first_row;
    for (int lane = 0; lane < tile.rows; ++lane, row.advance()) {
      tile.log_sum[lane] = static_cast<float>(
          log_sum_exp_at(problem_, piece_.sequence, row.query(), row.head()) * std::numbers::log2e);
    }
  }

  // The outputs pass through memory that is not yet in use. The sum runs in the order of
  // dO V^T's, so a row with one key gets a dS of exactly zero.
  void find_out_dots(BackwardTile& tile) const {
    const Operand<const void> out{problem_.out.data, problem_.out.strides};
    read_tile({problem_, piece_, out, problem_.value_dim}, tile, 1, values_, own_sums_);
    for (int lane = 0; lane < tile.rows; lane += lanes) {
      Floats dot = hn::Zero(f32);
      for (int cell = lane; cell < problem_.value_dim * tile_rows; cell += tile_rows) {
        dot = hn::MulAdd(hn::Load(f32, own_sums_ + cell),
                         hn::Load(f32, tile.out_gradient_columns + cell), dot);
      }
      hn::Store(dot, f32, tile.out_dot + lane);
    }
  }

  template <int Vectors>
  void attend(const BackwardTile& tile, Range block, KeySums sums) {
    if constexpr (Vectors > 1) {
      if (tile.rows <= (Vectors - 1) * lanes) return attend<Vectors - 1>(tile, block, sums);
    }
    const Range seen = tile.seen_of(block);
    const int count = seen.end - seen.begin;
    if (count <= 0) return;
    const int skipped = seen.begin - block.begin;
    const Scores scores{products_.template score<Vectors>(seen, tile.query_columns, ahead_), seen,
                        tile};
    const Scores gradients{gradients_, seen, tile};
    const int dim = problem_.head_dim;
    const int value_dim = problem_.value_dim;

    if (problem_.softcap > 0) {
      apply_softcap(scores, problem_.softcap);
      std::copy_n(scores.data, count * tile_rows, capped_);
    }
    apply_bias_and_window(scores, problem_);
    score<Vectors>(values_.from(skipped), count, tile.out_gradient_columns, value_dim, gradients_,
                   ahead_);
    if (problem_.dropout.probability > 0) drop_gradients(gradients);
    differentiate<Vectors>(scores.data, gradients_, count, tile);
    if (problem_.dropout.probability > 0) {
      apply_dropout(scores, dropout_threshold(problem_.dropout));
    }
    if (problem_.softcap > 0) undo_softcap(gradients);

    add_rows({scores.data, tile_rows}, count, tile.out_gradients, tile.rows, value_dim,
             sums.values.from(skipped));
    add_rows({gradients_, tile_rows}, count, tile.queries, tile.rows, dim, sums.keys.from(skipped));
    HWY_ALIGN float ones[tile_rows];
    std::ranges::fill(ones, 1.0F);
    add_values<Vectors>(keys_.from(skipped), count, gradients_, ones, dim, tile.query_gradients,
                        ahead_);
  }

  void drop_gradients(const Scores gradients) const {
    const uint32_t threshold = dropout_threshold(problem_.dropout);
    const float factor = 1 / kept_;
    gradients.update([=](Floats gradient, int key, int lane) HWY_ATTR {
      return hn::IfThenZeroElse(gradients.tile.drops(key, lane, threshold),
                                hn::Mul(gradient, hn::Set(f32, factor)));
    });
  }

  // The slope of tanh is 1 - tanh^2.
  void undo_softcap(const Scores gradients) const {
    const float to_tanh = 1 / (problem_.softcap * log2_e);
    gradients.update([&](Floats gradient, int key, int lane) HWY_ATTR {
      const float* cell = capped_ + (key - gradients.keys.begin) * tile_rows + lane;
      const Floats tanh = hn::Mul(hn::Load(f32, cell), hn::Set(f32, to_tanh));
      return hn::Mul(gradient, hn::NegMulAdd(tanh, tanh, hn::Set(f32, 1)));
    });
  }

  void write_sums(Range block, KeySums sums) const {
    const int count = block.end - block.begin;
    scale_rows(sums.keys, count, problem_.head_dim, problem_.scale);
    if (kept_ != 1) scale_rows(sums.values, count, problem_.value_dim, 1 / kept_);
    RowAccess{problem_, piece_, backward_.key_gradient, problem_.head_dim}.write_keys(block,
                                                                                      sums.keys);
    RowAccess{problem_, piece_, backward_.value_gradient, problem_.value_dim}.write_keys(
        block, sums.values);
  }

  const BackwardProblem& backward_;
  const Problem& problem_;
  const Piece piece_;
  const Piece* const following_;
  const int tile_count_;
  const float kept_;  // The share that dropout keeps.
  Products products_{problem_};
  Lookahead ahead_{problem_, 2};
  Block keys_{};
  Block values_{};
  float* own_sums_{};
  float* gradients_{};  // This and the next are (held_keys, tile_rows).
  float* capped_{};
  BackwardTile* tiles_{};
  float* tile_memory_{};
};

// The last query sees the last key, so only whole blocks at the start can go unseen.
void clear_unseen_keys(const BackwardProblem& backward) {
  const Problem& problem = backward.forward;
  HWY_ALIGN float zeros[max_head_dim] = {};
  for (int index = 0; index < problem.sequences; ++index) {
    const Sequence sequence = sequence_at(problem, index);
    const int first_seen = visible_keys(problem, sequence, 0, 0).begin / block_keys * block_keys;
    const Range unseen{0, sequence.queries == 0 ? sequence.keys : first_seen};
    for (int head = 0; head < problem.key_heads && unseen.end > 0; ++head) {
      const Piece piece{.index = index, .sequence = sequence, .key_head = head};
      RowAccess{problem, piece, backward.key_gradient, problem.head_dim}.write_keys(unseen,
                                                                                    {zeros, 0});
      RowAccess{problem, piece, backward.value_gradient, problem.value_dim}.write_keys(unseen,
                                                                                       {zeros, 0});
    }
  }
}

}  // namespace

void differentiate_in_tiles(const BackwardProblem& backward, int threads) {
  const Problem& problem = backward.forward;
  const int most_rows = resident_floats / (3 * problem.head_dim + 2 * problem.value_dim);
  const Pieces pieces{problem, tile_rows, most_rows, threads};
  Relay relay{pieces.size()};
  clear_unseen_keys(backward);
  pieces.share(threads, [&](size_t number, const Piece* following) {
    const Piece piece = pieces[number];
    const bool leads = piece.first_row + piece.rows == rows_per_head(problem, piece.sequence);
    const bool ends = piece.first_row == 0;
    Relay::Leg leg{relay, number, leads, ends};
    with_products(problem, [&]<class Products>() HWY_ATTR {
      Worker<Products>{backward, piece, following}.run(
          leg, leads ? unbounded : blocks_of(problem, pieces[number - 1]).begin,
          ends ? 0 : blocks_of(problem, pieces[number + 1]).end);
    });
  });
}

}  // namespace octavo::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo::attention {

void cpu_backward(const BackwardProblem& problem, int threads) {
  const auto differentiate = OCTAVO_KERNEL(instruction_set(), differentiate_in_tiles);
  differentiate(problem, useful_threads(problem.forward, threads));
}

}  // namespace octavo::attention
#endif
