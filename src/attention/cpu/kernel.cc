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
#include "attention/cpu/work.h"
#include "attention/dropout.h"
#include "base/threads.h"

// The kernel keeps arrays of vectors, which SVE's do not allow; such processors run NEON.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "attention/cpu/kernel.cc"
#include <hwy/foreach_target.h>
// Highway needs the header above to come first.
#include <hwy/contrib/math/math-inl.h>

#include "attention/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::attention::HWY_NAMESPACE {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float log2_e = std::numbers::log2e_v<float>;

// A product keeps four lines of this many vectors in registers: 16 of 32, or 12 of 16.
constexpr int tile_vectors = lanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 3;
constexpr int tile_rows = tile_vectors * lanes;
constexpr int block_keys = 64;

// A multiple of every vector's length and of every product's line count.
constexpr int padded(int dim) { return (dim + 15) / 16 * 16; }

// What each row of a tile carries from block to block. Scores are in units of log 2.
struct alignas(64) Rows {
  float largest[tile_rows];  // Finite from the start, so that no infinity is taken from another.
  float sum[tile_rows];
  int32_t position[tile_rows];
  float slope[tile_rows];
  uint32_t dropout_start[tile_rows];
  uint32_t dropout_salt[tile_rows];

  float log_sum_exp(int lane) const {
    return largest[lane] * std::numbers::ln2 + std::log(sum[lane]);
  }
};

struct Tile {
  int64_t first_row;
  int rows;
  Range keys;        // That any row sees.
  Range plain_keys;  // That every row sees.
  Rows* state;
  float* queries;  // (head_dim, tile_rows), scaled.
  float* sums;     // (value_dim, tile_rows): the weighted values so far.
};

// Keys or values as floats, one in a row.
struct Block {
  float* data;
  int stride;
};

// totals[line] = the sum over `depth` steps of one scalar times one line of `tile`.
template <int Lines, int Vectors>
HWY_INLINE void multiply(const float* scalars, int line_stride, int step_stride, const float* tile,
                         int depth, Floats (&totals)[Lines][Vectors]) {
  OCTAVO_UNROLL
  for (int line = 0; line < Lines; ++line) {
    OCTAVO_UNROLL
    for (int v = 0; v < Vectors; ++v) totals[line][v] = hn::Zero(f32);
  }
  const float* const end = tile + depth * tile_rows;
  do {
    Floats factors[Vectors];
    OCTAVO_UNROLL
    for (int v = 0; v < Vectors; ++v) factors[v] = hn::Load(f32, tile + v * lanes);
    OCTAVO_UNROLL
    for (int line = 0; line < Lines; ++line) {
      const Floats scalar = hn::Set(f32, scalars[line * line_stride]);
      OCTAVO_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        totals[line][v] = hn::MulAdd(scalar, factors[v], totals[line][v]);
      }
    }
    scalars += step_stride;
    tile += tile_rows;
  } while (tile != end);
}

// A narrow tile takes more lines at once, so that enough sums are in flight.
constexpr int product_lines(int vectors) { return vectors <= tile_vectors / 2 ? 8 : 4; }

// Lines of `scores` past `count` receive what the block's spare rows give; nothing reads them.
template <int Vectors>
HWY_NOINLINE void score(const Block keys, int count, const float* queries, int dim, float* scores) {
  constexpr int lines = product_lines(Vectors);
  for (int key = 0; key < count; key += lines) {
    Floats totals[lines][Vectors];
    multiply(keys.data + key * keys.stride, keys.stride, 1, queries, dim, totals);
    OCTAVO_UNROLL
    for (int line = 0; line < lines; ++line) {
      OCTAVO_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        hn::Store(totals[line][v], f32, scores + (key + line) * tile_rows + v * lanes);
      }
    }
  }
}

// Turns scores into weights under the new maximum. `decay` brings the earlier sums to it.
template <int Vectors>
HWY_NOINLINE void weigh(float* scores, int count, Rows& rows, float* decay) {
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

// A block is summed from zero and then added, which keeps long sums accurate.
template <int Vectors>
HWY_NOINLINE void add_values(const Block values, int count, const float* weights,
                             const float* decay, int dims, float* sums) {
  constexpr int lines = product_lines(Vectors);
  for (int dim = 0; dim < dims; dim += lines) {
    Floats totals[lines][Vectors];
    multiply(values.data + dim, 1, values.stride, weights, count, totals);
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

// The lines of a tile's scores that belong to some keys.
struct Scores {
  float* data;
  Range keys;
  int rows;

  // Replaces each vector by change(vector, key, first lane).
  template <class Change>
  HWY_INLINE void update(Change change) const {
    for (int lane = 0; lane < rows; lane += lanes) {
      float* cell = data + lane;
      for (int key = keys.begin; key < keys.end; ++key, cell += tile_rows) {
        hn::Store(change(hn::Load(f32, cell), key, lane), f32, cell);
      }
    }
  }
};

// The queries were scaled so that a score arrives divided by the cap.
void apply_softcap(const Scores scores, float softcap) {
  scores.update([=](Floats score, int, int) HWY_ATTR {
    return hn::Mul(hn::Tanh(f32, score), hn::Set(f32, softcap * log2_e));
  });
}

void apply_alibi(const Scores scores, const Rows& rows) {
  scores.update([&](Floats score, int key, int lane) HWY_ATTR {
    const auto offset = hn::Sub(hn::Set(i32, key), hn::Load(i32, rows.position + lane));
    return hn::NegMulAdd(hn::Load(f32, rows.slope + lane), hn::ConvertTo(f32, hn::Abs(offset)),
                         score);
  });
}

void apply_window(const Scores scores, const Rows& rows, int left, int right) {
  scores.update([&](Floats score, int key, int lane) HWY_ATTR {
    const auto offset = hn::Sub(hn::Set(i32, key), hn::Load(i32, rows.position + lane));
    const auto hidden =
        hn::Or(hn::Lt(offset, hn::Set(i32, -left)), hn::Gt(offset, hn::Set(i32, right)));
    return hn::IfThenElse(hn::RebindMask(f32, hidden), hn::Set(f32, -infinity), score);
  });
}

// dropout_bits, a vector at a time.
void apply_dropout(const Scores weights, const Rows& rows, uint32_t threshold) {
  weights.update([&](Floats weight, int key, int lane) HWY_ATTR {
    auto bits = hn::Add(hn::Load(u32, rows.dropout_start + lane), hn::Set(u32, key));
    bits = hn::Mul(bits, hn::Set(u32, dropout_first_multiplier));
    bits =
        hn::Xor(bits, hn::Xor(hn::ShiftRight<15>(bits), hn::Load(u32, rows.dropout_salt + lane)));
    bits = hn::Mul(bits, hn::Set(u32, dropout_second_multiplier));
    return hn::IfThenZeroElse(hn::RebindMask(f32, hn::Lt(bits, hn::Set(u32, threshold))), weight);
  });
}

// One tensor's rows, as a piece reads or writes them.
//
// Short sequences use each row once, and rows lie too far apart for the processor to fetch ahead.
// The next piece is then the next head of the same tokens, so each access asks for that row too.
template <class Memory>
struct RowAccess {
  Memory* data;
  Strides strides;
  DType dtype;
  int dims;
  int64_t ahead;  // From a row to the next piece's, in elements; 0 for no prefetch.

  HWY_INLINE void read(int64_t start, float* row) const {
    read_row(dtype, data, start, dims, row);
    prefetch(start);
  }

  HWY_INLINE void write(int64_t start, const float* row) const {
    write_row(dtype, data, start, dims, row);
    prefetch(start);
  }

  HWY_INLINE void prefetch(int64_t start) const {
    if (ahead == 0) return;
    const int bytes = element_bytes(dtype);
    const char* row = static_cast<const char*>(data) + (start + ahead) * bytes;
    for (int byte = 0; byte < dims * bytes; byte += 64) __builtin_prefetch(row + byte, 0, 2);
  }
};

// Walks a piece's rows without a division for each.
class RowCursor {
 public:
  RowCursor(const Problem& problem, const Piece& piece, int64_t row)
      : group_(problem.heads / problem.key_heads),
        first_head_(piece.key_head * group_),
        query_(static_cast<int>(row / group_)),
        member_(static_cast<int>(row % group_)) {}

  int query() const { return query_; }
  int head() const { return first_head_ + member_; }

  void advance() {
    if (++member_ < group_) return;
    member_ = 0;
    ++query_;
  }

 private:
  int group_;
  int first_head_;
  int query_;
  int member_;
};

// Computes one piece in its thread's scratch memory.
class Worker {
 public:
  Worker(const Problem& problem, const Piece& piece)
      : problem_(problem),
        piece_(piece),
        sequence_(piece.sequence),
        group_(problem.heads / problem.key_heads),
        tile_count_((piece.rows + tile_rows - 1) / tile_rows) {
    // An odd number of cache lines between rows spreads a column over all the cache's sets.
    keys_.stride = padded(problem.head_dim) | 16;
    values_.stride = padded(problem.value_dim) | 16;
    constexpr int held_keys = block_keys + 8;  // A product may run past the last.
    const int tile_floats = (padded(problem.head_dim) + padded(problem.value_dim)) * tile_rows;
    const int shared_floats = held_keys * (keys_.stride + values_.stride + padded(tile_rows));
    float* memory = thread_scratch(shared_floats + tile_count_ * (tile_floats + record_floats));
    keys_.data = memory;
    values_.data = keys_.data + held_keys * keys_.stride;
    scores_ = values_.data + held_keys * values_.stride;
    records_ = new (memory + shared_floats) Record[tile_count_];
    float* free = memory + shared_floats + tile_count_ * record_floats;
    for (int index = 0; index < tile_count_; ++index, free += tile_floats) {
      Tile& tile = records_[index].tile;
      tile.state = &records_[index].state;
      tile.first_row = piece.first_row + index * tile_rows;
      tile.rows = std::min(tile_rows, piece.rows - index * tile_rows);
      tile.queries = free;
      tile.sums = free + padded(problem.head_dim) * tile_rows;
    }
  }

  void run() {
    for (int index = 0; index < tile_count_; ++index) open(records_[index].tile);
    const int begin = records_[0].tile.keys.begin;
    const int end = records_[tile_count_ - 1].tile.keys.end;
    // Blocks start at multiples of their length, so a tile meets the same ones in any piece.
    for (int start = begin / block_keys * block_keys; start < end; start += block_keys) {
      const Range block{std::max(start, begin), std::min(start + block_keys, end)};
      read_block(access(problem_.key, problem_.head_dim, 1), block, keys_);
      read_block(access(problem_.value, problem_.value_dim, 1), block, values_);
      for (int index = 0; index < tile_count_; ++index) {
        attend<tile_vectors>(records_[index].tile, block);
      }
    }
    for (int index = 0; index < tile_count_; ++index) close(records_[index].tile);
  }

 private:
  struct Record {
    Rows state;
    Tile tile;
  };
  static constexpr int record_floats = sizeof(Record) / sizeof(float);

  // `heads` of the tensor belong to each key head.
  template <class Memory>
  RowAccess<Memory> access(const Operand<Memory>& tensor, int dims, int heads) const {
    const bool prefetches = piece_.is_whole_head && piece_.key_head + 1 < problem_.key_heads;
    return {tensor.data, tensor.strides, problem_.dtype, dims,
            prefetches ? heads * tensor.strides.head : 0};
  }

  void open(Tile& tile) {
    const int first = RowCursor{problem_, piece_, tile.first_row}.query();
    const int last = RowCursor{problem_, piece_, tile.first_row + tile.rows - 1}.query();
    tile.keys = visible_keys(problem_, sequence_, first, last);
    tile.plain_keys = {visible_keys(problem_, sequence_, last, last).begin,
                       visible_keys(problem_, sequence_, first, first).end};
    start_rows(tile);
    read_queries(tile);
    std::fill_n(tile.sums, padded(problem_.value_dim) * tile_rows, 0.0F);
  }

  void start_rows(const Tile& tile) const {
    Rows& rows = *tile.state = {};
    std::ranges::fill(rows.largest, std::numeric_limits<float>::lowest());
    const bool has_head_features = problem_.alibi_slopes.data != nullptr ||
                                   problem_.sinks.data != nullptr ||
                                   problem_.dropout.probability > 0;
    RowCursor row{problem_, piece_, tile.first_row};
    for (int lane = 0; lane < tile.rows; ++lane, row.advance()) {
      rows.position[lane] = sequence_.position(row.query());
      if (!has_head_features) continue;
      rows.slope[lane] = problem_.alibi_slopes.at(piece_.index, row.head(), 0) * log2_e;
      const float sink = problem_.sinks.at(piece_.index, row.head(), -infinity) * log2_e;
      if (sink != -infinity) {
        rows.largest[lane] = sink;
        rows.sum[lane] = 1;
      }
      if (problem_.dropout.probability > 0) {
        const uint64_t stream = dropout_stream(problem_.dropout, piece_.index, row.head());
        const DropoutRow bits = dropout_row(stream, row.query());
        rows.dropout_start[lane] = bits.start;
        rows.dropout_salt[lane] = bits.salt;
      }
    }
  }

  // Passes them through the key block, which is not yet in use. Spare lanes get zeros.
  void read_queries(const Tile& tile) const {
    const auto queries = access(problem_.query, problem_.head_dim, group_);
    const double unit = problem_.softcap > 0 ? 1.0 / problem_.softcap : std::numbers::log2e;
    const Floats scale = hn::Set(f32, static_cast<float>(problem_.scale * unit));
    RowCursor row{problem_, piece_, tile.first_row};
    for (int first = 0; first < tile.rows; first += lanes) {
      const int count = std::min(lanes, tile.rows - first);
      for (int lane = 0; lane < count; ++lane, row.advance()) {
        const int token = sequence_.first_query + row.query();
        queries.read(row_offset(queries.strides, sequence_.batch, token, row.head()),
                     keys_.data + lane * keys_.stride);
      }
      std::fill(keys_.data + count * keys_.stride, keys_.data + lanes * keys_.stride, 0.0F);
      for (int dim = 0; dim < queries.dims; dim += lanes) {
        copy_transposed(keys_.data + dim, keys_.stride, scale,
                        tile.queries + dim * tile_rows + first, tile_rows);
      }
    }
  }

  void read_block(const RowAccess<const void> tensor, Range keys, Block block) const {
    int64_t start = row_offset(tensor.strides, sequence_.batch, sequence_.first_key + keys.begin,
                               piece_.key_head);
    for (int key = 0; key < keys.end - keys.begin; ++key, start += tensor.strides.token) {
      tensor.read(start, block.data + key * block.stride);
    }
  }

  template <int Vectors>
  void attend(const Tile& tile, Range block) const {
    if constexpr (Vectors > 1) {
      if (tile.rows <= (Vectors - 1) * lanes) return attend<Vectors - 1>(tile, block);
    }
    const Range seen{std::max(block.begin, tile.keys.begin), std::min(block.end, tile.keys.end)};
    const int count = seen.end - seen.begin;
    if (count <= 0) return;
    const int skipped = seen.begin - block.begin;
    const Block keys{keys_.data + skipped * keys_.stride, keys_.stride};
    const Block values{values_.data + skipped * values_.stride, values_.stride};
    const Scores scores{scores_, seen, tile.rows};
    Rows& rows = *tile.state;
    HWY_ALIGN float decay[tile_rows];

    score<Vectors>(keys, count, tile.queries, problem_.head_dim, scores_);
    if (problem_.softcap > 0) apply_softcap(scores, problem_.softcap);
    if (problem_.alibi_slopes.data != nullptr) apply_alibi(scores, rows);
    if (seen.begin < tile.plain_keys.begin || seen.end > tile.plain_keys.end) {
      apply_window(scores, rows, problem_.window_left, problem_.window_right);
    }
    weigh<Vectors>(scores_, count, rows, decay);
    if (problem_.dropout.probability > 0) {
      apply_dropout(scores, rows, dropout_threshold(problem_.dropout));
    }
    add_values<Vectors>(values, count, scores_, decay, problem_.value_dim, tile.sums);
  }

  // Passes the results through the value block, which is no longer in use.
  void close(const Tile& tile) const {
    const auto out = access(problem_.out, problem_.value_dim, group_);
    const bool may_be_blind = tile.plain_keys.begin >= tile.plain_keys.end;
    const Floats kept = hn::Set(f32, 1 - problem_.dropout.probability);
    RowCursor row{problem_, piece_, tile.first_row};
    for (int first = 0; first < tile.rows; first += lanes) {
      const Floats sum = hn::Load(f32, tile.state->sum + first);
      const Floats factor = hn::Div(hn::Set(f32, 1), hn::Mul(sum, kept));
      for (int dim = 0; dim < problem_.value_dim; dim += lanes) {
        copy_transposed(tile.sums + dim * tile_rows + first, tile_rows, factor, values_.data + dim,
                        values_.stride);
      }
      for (int lane = first; lane < std::min(first + lanes, tile.rows); ++lane, row.advance()) {
        float* result = values_.data + (lane - first) * values_.stride;
        const bool blind = may_be_blind && sees_nothing(row.query());
        if (blind) std::fill_n(result, out.dims, 0.0F);
        const int token = sequence_.first_query + row.query();
        out.write(row_offset(out.strides, sequence_.batch, token, row.head()), result);
        if (problem_.log_sum_exp != nullptr) {
          const int64_t line = int64_t{sequence_.batch} * problem_.heads + row.head();
          problem_.log_sum_exp[line * problem_.query_tokens + token] =
              blind ? infinity : tile.state->log_sum_exp(lane);
        }
      }
    }
  }

  bool sees_nothing(int query) const {
    const Range keys = visible_keys(problem_, sequence_, query, query);
    return keys.begin == keys.end;
  }

  const Problem& problem_;
  const Piece piece_;
  const Sequence sequence_;
  const int group_;
  const int tile_count_;
  Block keys_{};
  Block values_{};
  float* scores_;  // (block_keys, tile_rows)
  Record* records_;
};

}  // namespace

void attend_piece(const Problem& problem, const Piece& piece) { Worker{problem, piece}.run(); }

int rows_per_tile() { return tile_rows; }

const char* target_name() {
  return HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET);
}

}  // namespace octavo::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo::attention {

HWY_EXPORT(attend_piece);
HWY_EXPORT(rows_per_tile);
HWY_EXPORT(target_name);

void cpu_forward(const Problem& problem, int threads) {
  threads = useful_threads(problem, threads);
  const Pieces pieces{problem, HWY_DYNAMIC_DISPATCH(rows_per_tile)(), threads};
  parallel_for(pieces.size(), threads, [&](size_t number, int) {
    HWY_DYNAMIC_DISPATCH(attend_piece)(problem, pieces[number]);
  });
}

const char* cpu_instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace octavo::attention
#endif
