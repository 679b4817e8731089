// Cuts a call into work items, each some query rows of one head, and deals them out to persistent
// blocks.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "attention/cuda/runtime.h"
#include "attention/cuda/warp.cuh"

namespace octavo::attention::cuda {

struct Schedule {
  int items;          // When packed, this counts up to one empty item for each sequence and head.
  int closing_tiles;  // The last heads are dealt together, until they have this many row tiles.
  uint32_t* counter;  // Zero before and after a launch. Null: blocks take items in rotation.
  int blocks;         // To launch.
};

struct Work {
  Sequence sequence;
  int sequence_index;
  int head;
  int key_head;
  int key_batch;  // Unless paged.
  int first_row;  // Among the sequence's queries. May be negative.
  Range keys;     // Those that any of the rows can see.
  int tiles;      // Of keys, counted from keys.begin. 0 says that no work is left.
  float scale;    // With the descales of query and key.
  float slope;
  float sink;       // Minus infinity: none.
  float out_scale;  // The value's descale, and dropout's correction.
};

// Packed sequence s starts at this row tile of an imaginary tensor in which every sequence starts a
// new tile. That wastes at most one tile a sequence, and needs no prefix sum.
OCTAVO_HOST_DEVICE int64_t first_packed_tile(int first_token, int sequence, int rows) {
  return int64_t{first_token / rows} + sequence;
}

inline int64_t count_items(const Problem& problem, int rows) {
  const int64_t row_tiles = problem.query_offsets != nullptr
                                ? first_packed_tile(problem.query_tokens, problem.sequences, rows)
                                : int64_t{problem.batch} * divide_up(problem.query_tokens, rows);
  return row_tiles * problem.heads;
}

// For items of `rows` rows, on a GPU that holds `resident` blocks at once.
inline Schedule make_schedule(const Problem& problem, int rows, int resident,
                              const Target& target) {
  // Items for each block in the closing group. Fewer leave blocks idle at the end, and the keys of
  // more overflow the L2 cache.
  constexpr int closing_rounds = 3;
  const int64_t items = count_items(problem, rows);
  if (items > 1 << 30) {
    throw std::runtime_error("one call can have at most 2^30 tiles of queries, over all heads");
  }
  return {.items = static_cast<int>(items),
          .closing_tiles = problem.window_right != unbounded ? closing_rounds * resident : 0,
          .counter = items > resident ? borrow_counter(target) : nullptr,
          .blocks = std::clamp<int>(items, 1, resident)};
}

// A whole warp runs this, with the same result in every lane. Where a sequence's items have rows to
// spare, whole steps of them go before its start: when causal, the first item has the fewest keys.
template <int Rows, int RowStep, int Keys>
class Scheduler {
 public:
  OCTAVO_DEVICE Scheduler(const Problem& problem, const Schedule& schedule)
      : problem_(problem), schedule_(schedule) {}

  // Fills a record in shared memory. False if no work is left.
  OCTAVO_DEVICE bool next(Work& record) {
    Work work;
    do {
      advance();
    } while (item_ < schedule_.items && !locate(work));
    const bool found = item_ < schedule_.items;
    if (lane() == 0) {
      record.tiles = 0;
      if (found) complete(record = work);
    }
    __syncwarp();
    return found;
  }

 private:
  OCTAVO_DEVICE void complete(Work& work) const {
    const int last_row = min(work.first_row + Rows, work.sequence.queries) - 1;
    work.key_head = work.head / (problem_.heads / problem_.key_heads);
    work.key_batch = cache_row(problem_, work.sequence_index);
    work.keys = visible_keys(problem_, work.sequence, max(work.first_row, 0), last_row);
    work.tiles = max(1, divide_up(work.keys.end - work.keys.begin, Keys));
    work.scale = problem_.scale * problem_.query_descale.at(work.sequence_index, work.key_head, 1) *
                 problem_.key_descale.at(work.sequence_index, work.key_head, 1);
    work.slope = problem_.alibi_slopes.at(work.sequence_index, work.head, 0);
    work.sink = problem_.sinks.at(work.sequence_index, work.head, -infinity);
    work.out_scale = __fdividef(problem_.value_descale.at(work.sequence_index, work.key_head, 1),
                                1 - problem_.dropout.probability);
  }

  struct Place {
    int head;
    int row_tile;
  };

  // Every item is followed by one draw, so the counter wraps to zero with the launch's last draw.
  OCTAVO_DEVICE void advance() {
    if (item_ < 0) {
      item_ = blockIdx.x;
    } else if (schedule_.counter == nullptr) {
      item_ += gridDim.x;
    } else {
      if (lane() == 0) item_ = gridDim.x + atomicInc(schedule_.counter, schedule_.items - 1);
      item_ = uniform(item_);
    }
  }

  // Heads that share keys go together, so that the L2 cache serves all but the first reader, and
  // their last rows, which see the most keys when causal, go first. The last heads form one larger
  // group in that order, so that the blocks finish together.
  OCTAVO_DEVICE Place place(uint32_t item, uint32_t heads, uint32_t row_tiles) const {
    const uint32_t sharing = problem_.heads / problem_.key_heads;
    const uint32_t from_end = heads * row_tiles - 1 - item;
    const uint32_t closing = divide_up(schedule_.closing_tiles, row_tiles * sharing) * sharing;
    const uint32_t group = from_end / row_tiles < closing ? min(closing, heads) : sharing;
    const uint32_t first_head = from_end / row_tiles / group * group;
    const uint32_t within = from_end - first_head * row_tiles;
    return {static_cast<int>(first_head + within % group), static_cast<int>(within / group)};
  }

  OCTAVO_DEVICE int first_item_of(int sequence) const {
    const int token = clamped(problem_.query_offsets[sequence], 0, problem_.query_tokens);
    return static_cast<int>(first_packed_tile(token, sequence, Rows)) * problem_.heads;
  }

  // Items only grow, so the search goes on from the last sequence, 32 at a time.
  OCTAVO_DEVICE void find_packed_sequence() {
    int passed;
    do {
      const int candidate = sequence_ + 1 + lane();
      const bool begun = candidate < problem_.sequences && first_item_of(candidate) <= item_;
      passed = __popc(__ballot_sync(all_lanes, begun));
      sequence_ += passed;
    } while (passed == warp_threads);
  }

  // False for an empty item.
  OCTAVO_DEVICE bool locate(Work& work) {
    Place found;
    if (problem_.query_offsets == nullptr) {
      found = place(item_, problem_.batch * problem_.heads, divide_up(problem_.query_tokens, Rows));
      sequence_ = found.head / problem_.heads;
      found.head %= problem_.heads;
      work.sequence = sequence_at(problem_, sequence_);
    } else {
      if (problem_.sequences == 0) return false;
      find_packed_sequence();
      work.sequence = sequence_at(problem_, sequence_);
      const int item = item_ - first_item_of(sequence_);
      const int row_tiles = divide_up(work.sequence.queries, Rows);
      if (item < 0 || item >= row_tiles * problem_.heads) return false;
      found = place(item, problem_.heads, row_tiles);
    }
    work.sequence_index = sequence_;
    work.head = found.head;
    const int queries = work.sequence.queries;
    const int spare_rows = divide_up(queries, Rows) * Rows - queries;
    work.first_row = found.row_tile * Rows - spare_rows / RowStep * RowStep;
    return true;
  }

  const Problem& problem_;
  const Schedule& schedule_;
  int item_ = -1;
  int sequence_ = 0;
};

}  // namespace octavo::attention::cuda
