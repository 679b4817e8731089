// Attention for a few queries over many keys, where reading the keys is the cost.
//
// A sequence's keys are cut into splits, which threads take. A thread reads a few keys for one head
// after another, so a cache is read once and nearly in the order in which it lies, with the dims
// in the SIMD lanes. A second pass merges the splits.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "attention/cpu/cpu.h"
#include "attention/cpu/scratch.h"
#include "attention/cpu/splits.h"
#include "attention/cpu/targets.h"
#include "attention/cpu/work.h"
#include "base/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "attention/cpu/decode.cc"
#include <hwy/foreach_target.h>
// Highway needs the header above to come first.
#include "attention/cpu/products-inl.h"
#include "attention/cpu/scores-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::attention::HWY_NAMESPACE {
namespace {

constexpr int step_keys = 16;
constexpr int quad = 4;                       // Rows that share each load of a key or a value.
constexpr int step_cells = step_keys * quad;  // A cell is key * quad + row.
constexpr int pattern_cells = std::max(lanes, quad);

// What four rows carry from step to step. Cell c belongs to row c % quad.
struct alignas(64) Quad {
  HWY_ALIGN float largest[pattern_cells];  // Finite, so that no infinity is taken from another.
  HWY_ALIGN float sums[pattern_cells];     // Of the weights; a row's is the sum of its cells.
  HWY_ALIGN float slopes[pattern_cells];
  HWY_ALIGN int32_t keys[pattern_cells];  // c / quad.
  HWY_ALIGN int32_t positions[pattern_cells];
  Block queries;  // Scaled, and zero past their dims.
  Block values;   // The weighted values so far.
};

// A step's keys or values where they lie, and the ones to fetch while these are read.
struct Source {
  std::array<const char*, step_keys> rows;
  std::array<const char*, step_keys> ahead;
};

// A fetch that goes with each load keeps the memory busy while the arithmetic runs.
template <DType Type>
HWY_INLINE Floats load_and_fetch(const Source& source, int key, int dim) {
  __builtin_prefetch(source.ahead[key] + dim * element_bytes(Type), 0, 2);
  return load_vector<Type>(source.rows[key], dim);
}

template <DType Type>
HWY_NOINLINE void score_step(const Source& keys, const Block queries, int dims, float* scores) {
  constexpr int lines = pattern_cells / quad;
  for (int first = 0; first < step_keys; first += lines) {
    Floats totals[pattern_cells];
    OCTAVO_UNROLL
    for (Floats& total : totals) total = hn::Zero(f32);
    for (int dim = 0; dim < dims; dim += lanes) {
      OCTAVO_UNROLL
      for (int line = 0; line < lines; ++line) {
        const Floats key = load_and_fetch<Type>(keys, first + line, dim);
        OCTAVO_UNROLL
        for (int row = 0; row < quad; ++row) {
          Floats& total = totals[line * quad + row];
          total = hn::MulAdd(key, hn::Load(f32, queries.row(row) + dim), total);
        }
      }
    }
    store_sums(totals, scores + first * quad);
  }
}

template <DType Type, int Vectors = tile_vectors>
HWY_NOINLINE void add_step(const Source& values, int count, const float* weights, int dim, int dims,
                           const Block sums) {
  for (; dims - dim > (Vectors - 1) * lanes; dim += Vectors * lanes) {
    Floats totals[quad][Vectors];
    OCTAVO_UNROLL
    for (int cell = 0; cell < quad * Vectors; ++cell)
      totals[cell % quad][cell / quad] = hn::Zero(f32);
    for (int key = 0; key < count; ++key) {
      OCTAVO_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const Floats value = load_and_fetch<Type>(values, key, dim + v * lanes);
        OCTAVO_UNROLL
        for (int row = 0; row < quad; ++row) {
          totals[row][v] =
              hn::MulAdd(value, hn::Set(f32, weights[key * quad + row]), totals[row][v]);
        }
      }
    }
    OCTAVO_UNROLL
    for (int cell = 0; cell < quad * Vectors; ++cell) {
      float* sum = sums.row(cell % quad) + dim + cell / quad * lanes;
      hn::Store(hn::Add(hn::Load(f32, sum), totals[cell % quad][cell / quad]), f32, sum);
    }
  }
  if constexpr (Vectors > 1) {
    if (dim < dims) add_step<Type, Vectors - 1>(values, count, weights, dim, dims, sums);
  }
}

// Gives the rows of keys or of values, step by step and head by head.
class Reader {
 public:
  // `staging` holds zeros.
  Reader(const Problem& problem, const Share& share, const Operand<const void>& tensor, int dims,
         Block staging)
      : problem_(problem),
        share_(share),
        tensor_(tensor),
        dims_(dims),
        staging_(staging),
        is_direct_(dims % lanes == 0 && loads_vectors(problem.dtype)) {
    locate(share.keys.begin);
  }

  // Of the rows that read() gives. Those that are no whole vectors are converted first.
  DType dtype() const { return is_direct_ ? problem_.dtype : DType::float32; }

  void begin_step(Range keys) {
    starts_ = next_starts_;
    if (keys.end < share_.keys.end) locate(keys.end);
  }

  void read(int head, Source& source) const {
    const bool is_last = head + 1 == share_.key_heads.end;
    const auto& ahead = is_last ? next_starts_ : starts_;
    const char* rows = head_data(head);
    const char* rows_ahead = head_data(is_last ? share_.key_heads.begin : head + 1);
    for (int key = 0; key < step_keys; ++key) {
      source.rows[key] = rows + starts_[key];
      source.ahead[key] = rows_ahead + ahead[key];
    }
    for (int key = 0; key < step_keys && !is_direct_; ++key) {
      read_row(problem_.dtype, source.rows[key], 0, dims_, staging_.row(key));
      source.rows[key] = reinterpret_cast<const char*>(staging_.row(key));
    }
  }

 private:
  const char* head_data(int head) const {
    return static_cast<const char*>(tensor_.data) +
           head * tensor_.strides.head * element_bytes(problem_.dtype);
  }

  // A short step repeats its last key.
  void locate(int first_key) {
    const int count = std::min(step_keys, share_.keys.end - first_key);
    const int bytes = element_bytes(problem_.dtype);
    for_each_key(problem_, share_.index, share_.sequence, {first_key, first_key + count},
                 tensor_.strides, 0,
                 [&](int key, int64_t start) { next_starts_[key] = start * bytes; });
    std::fill(next_starts_.begin() + count, next_starts_.end(), next_starts_[count - 1]);
  }

  const Problem& problem_;
  const Share& share_;
  const Operand<const void> tensor_;
  const int dims_;
  const Block staging_;
  const bool is_direct_;
  std::array<int64_t, step_keys> starts_{};  // Of head 0, in bytes.
  std::array<int64_t, step_keys> next_starts_{};
};

// Computes one share in its thread's scratch memory.
class Worker {
 public:
  Worker(const Problem& problem, const Share& share)
      : problem_(problem),
        share_(share),
        head_rows_(static_cast<int>(rows_per_head(problem, share.sequence))),
        head_quads_((head_rows_ + quad - 1) / quad) {
    const size_t count = size_t{1} * head_quads_ * (share.key_heads.end - share.key_heads.begin);
    keys_.stride = row_stride(problem.head_dim);
    values_.stride = row_stride(problem.value_dim);
    const int quad_floats = quad * (keys_.stride + values_.stride);
    float* memory = nullptr;
    Scratch::divide([&](Scratch& scratch) {
      keys_.data = scratch.take<float>(step_keys * keys_.stride);
      values_.data = scratch.take<float>(step_keys * values_.stride);
      memory = scratch.take<float>(count * quad_floats);
      quads_ = scratch.take<Quad>(count);
    });
    std::fill(keys_.data, memory + count * quad_floats, 0.0F);
    for (Quad* rows = quads_; rows != quads_ + count; ++rows, memory += quad_floats) {
      *rows = {.queries = {memory, keys_.stride},
               .values = {memory + quad * keys_.stride, values_.stride}};
      std::ranges::fill(rows->largest, std::numeric_limits<float>::lowest());
    }
  }

  void run(Splits& splits) {
    for_each_row([&](Quad& rows, int row, const RowCursor& cursor) { open(rows, row, cursor); });
    Reader keys{problem_, share_, problem_.key, problem_.head_dim, keys_};
    Reader values{problem_, share_, problem_.value, problem_.value_dim, values_};
    const auto score = for_dtype(keys.dtype(), []<DType Type> { return &score_step<Type>; });
    const auto add = for_dtype(values.dtype(), []<DType Type> { return &add_step<Type>; });
    Source key_rows;
    Source value_rows;
    HWY_ALIGN float weights[step_cells];
    for (int first = share_.keys.begin; first < share_.keys.end; first += step_keys) {
      const Range step{first, std::min(first + step_keys, share_.keys.end)};
      keys.begin_step(step);
      values.begin_step(step);
      Quad* rows = quads_;
      for (int head = share_.key_heads.begin; head < share_.key_heads.end; ++head) {
        keys.read(head, key_rows);
        values.read(head, value_rows);
        for (const Quad* end = rows + head_quads_; rows != end; ++rows) {
          score(key_rows, rows->queries, problem_.head_dim, weights);
          weigh(step, *rows, weights);
          add(value_rows, step.end - first, weights, 0, problem_.value_dim, rows->values);
        }
      }
    }
    for_each_row([&](const Quad& rows, int row, const RowCursor& cursor) {
      float* partial = splits.partial(share_.index, share_.split, cursor.query(), cursor.head());
      partial[Splits::largest] = rows.largest[row];
      partial[Splits::sum] = 0;
      for (int cell = row; cell < pattern_cells; cell += quad)
        partial[Splits::sum] += rows.sums[cell];
      std::copy_n(rows.values.row(row), problem_.value_dim, partial + Splits::values);
    });
  }

 private:
  template <class Action>
  void for_each_row(Action action) const {
    Quad* first = quads_;
    for (int head = share_.key_heads.begin; head < share_.key_heads.end; ++head) {
      RowCursor cursor{problem_, head, 0};
      for (int row = 0; row < head_rows_; ++row, cursor.advance()) {
        action(first[row / quad], row % quad, cursor);
      }
      first += head_quads_;
    }
  }

  void open(Quad& rows, int row, const RowCursor& cursor) const {
    const Sequence& sequence = share_.sequence;
    for (int cell = row; cell < pattern_cells; cell += quad) {
      rows.slopes[cell] = problem_.alibi_slopes.at(share_.index, cursor.head(), 0) * log2_e;
      rows.keys[cell] = cell / quad;
      rows.positions[cell] = sequence.position(cursor.query());
    }
    const int64_t start = row_offset(problem_.query.strides, sequence.batch,
                                     sequence.first_query + cursor.query(), cursor.head());
    read_row(problem_.dtype, problem_.query.data, start, problem_.head_dim, rows.queries.row(row));
    scale_rows(rows.queries.from(row), 1, problem_.head_dim, query_factor(problem_));
  }

  // Turns scores into weights.
  HWY_INLINE void weigh(Range step, Quad& rows, float* scores) const {
    auto rises = hn::FirstN(f32, 0);
    OCTAVO_UNROLL
    for (int cell = 0; cell < step_cells; cell += lanes) {
      const int place = cell % pattern_cells;
      const Integers key = hn::Add(hn::Load(i32, rows.keys + place),
                                   hn::Set(i32, step.begin + (cell - place) / quad));
      const Integers offset = hn::Sub(key, hn::Load(i32, rows.positions + place));
      Floats score = hn::Load(f32, scores + cell);
      if (problem_.softcap > 0) score = capped(score, problem_.softcap);
      score = biased(score, hn::Load(f32, rows.slopes + place), offset);
      score = windowed(score, offset, problem_.window_left, problem_.window_right);
      score = hn::IfThenElse(hn::RebindMask(f32, hn::Lt(key, hn::Set(i32, step.end))), score,
                             hn::Set(f32, -infinity));
      rises = hn::Or(rises, hn::Gt(score, hn::Load(f32, rows.largest + place)));
      hn::Store(score, f32, scores + cell);
    }
    if (!hn::AllFalse(f32, rises)) raise(rows, scores);
    OCTAVO_UNROLL
    for (int cell = 0; cell < step_cells; cell += lanes) {
      const int place = cell % pattern_cells;
      const Floats weight =
          exp2(hn::Sub(hn::Load(f32, scores + cell), hn::Load(f32, rows.largest + place)));
      hn::Store(weight, f32, scores + cell);
      hn::Store(hn::Add(hn::Load(f32, rows.sums + place), weight), f32, rows.sums + place);
    }
  }

  // Brings the sums to the new maxima.
  HWY_NOINLINE void raise(Quad& rows, const float* scores) const {
    for (int row = 0; row < quad; ++row) {
      float largest = rows.largest[row];
      for (int cell = row; cell < step_cells; cell += quad)
        largest = std::max(largest, scores[cell]);
      if (largest == rows.largest[row]) continue;
      const float decay = hn::GetLane(exp2(hn::Set(f32, rows.largest[row] - largest)));
      scale_rows(rows.values.from(row), 1, problem_.value_dim, decay);
      for (int cell = row; cell < pattern_cells; cell += quad) {
        rows.largest[cell] = largest;
        rows.sums[cell] *= decay;
      }
    }
  }

  const Problem& problem_;
  const Share share_;
  const int head_rows_;
  const int head_quads_;
  Block keys_{};  // These two serve rows that must be converted first.
  Block values_{};
  Quad* quads_{};  // By key head, and then in the order of a piece's rows.
};

void merge_row(const Problem& problem, Splits& splits, int index, const Sequence& sequence,
               int query, int head) {
  HWY_ALIGN float result[max_head_dim] = {};
  float log_sum_exp = infinity;
  if (!sees_nothing(problem, sequence, query)) {
    const int count = splits.count(index);
    const float sink = problem.sinks.at(index, head, -infinity) * log2_e;
    float largest = sink;
    for (int split = 0; split < count; ++split) {
      largest = std::max(largest, splits.partial(index, split, query, head)[Splits::largest]);
    }
    float sum = std::exp2(sink - largest);
    for (int split = 0; split < count; ++split) {
      const float* partial = splits.partial(index, split, query, head);
      const Floats factor = exp2(hn::Set(f32, partial[Splits::largest] - largest));
      sum += hn::GetLane(factor) * partial[Splits::sum];
      for (int dim = 0; dim < problem.value_dim; dim += lanes) {
        const Floats values = hn::LoadU(f32, partial + Splits::values + dim);
        hn::Store(hn::MulAdd(values, factor, hn::Load(f32, result + dim)), f32, result + dim);
      }
    }
    scale_rows({result, 0}, 1, problem.value_dim, 1 / sum);
    log_sum_exp = static_cast<float>(largest * std::numbers::ln2 + std::log(sum));
  }
  const int64_t start =
      row_offset(problem.out.strides, sequence.batch, sequence.first_query + query, head);
  write_row(problem.out_dtype, problem.out.data, start, problem.value_dim, result);
  if (problem.log_sum_exp != nullptr) log_sum_exp_at(problem, sequence, query, head) = log_sum_exp;
}

}  // namespace

void attend_in_splits(const Problem& problem, int threads) {
  Splits splits{problem, threads};
  parallel_for(splits.shares(), threads,
               [&](size_t number, int) { Worker{problem, splits.share(number)}.run(splits); });
  parallel_for(problem.sequences, threads, [&](size_t number, int) {
    const auto index = static_cast<int>(number);
    const Sequence sequence = sequence_at(problem, index);
    for (int query = 0; query < sequence.queries; ++query) {
      for (int head = 0; head < problem.heads; ++head) {
        merge_row(problem, splits, index, sequence, query, head);
      }
    }
  });
}

}  // namespace octavo::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo::attention {

void cpu_decode(const Problem& problem, int threads) {
  OCTAVO_KERNEL(instruction_set(), attend_in_splits)(problem, threads);
}

}  // namespace octavo::attention
#endif
