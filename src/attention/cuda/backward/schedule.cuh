// Cuts a backward pass into work items. An item holds a tile of keys while the queries that see it
// stream by, or the other way round.
#pragma once

#include "attention/cuda/backward/scratch.cuh"

namespace octavo::attention::cuda {

// The queries that see any of the keys from `first` to `last`, inclusive.
OCTAVO_DEVICE Range seeing_queries(const Problem& problem, const Sequence& sequence, int first,
                                   int last) {
  const int shift = sequence.position(0);
  const int begin = clamped(first - shift - problem.window_right, 0, sequence.queries);
  return {begin, clamped(last - shift + problem.window_left + 1, begin, sequence.queries)};
}

// The tiles that hold any of the tokens.
OCTAVO_DEVICE Range tiles_of(Range tokens, int rows) {
  if (tokens.begin == tokens.end) return {0, 0};
  return {tokens.begin / rows, divide_up(tokens.end, rows)};
}

// The tiles of keys that add a share to the gradient of a tile of queries.
OCTAVO_DEVICE Range contributors(const Problem& problem, const Sequence& sequence, int first_query,
                                 int query_rows, int key_rows) {
  const int last_query = min(first_query + query_rows, sequence.queries) - 1;
  return tiles_of(visible_keys(problem, sequence, first_query, last_query), key_rows);
}

struct GradientSchedule {
  TokenTiles tiles;  // Of the held tokens.
  int heads;         // With keys, each part of a key head counts.
  int items;
  int group_items;    // Heads are dealt together until they have this many items,
  int closing_items;  // and the last ones until they have this many.
  uint32_t* counter;
};

// An item's steps visit the streamed tiles from the last to the first, and in each tile every head.
// So all items of a causal sequence start at the same queries, and keep pace with each other.
struct GradientWork {
  int steps;  // 0 says that no work is left.
  Sequence sequence;
  int sequence_index;
  int held_head;
  int out_head;
  int first_held;  // Among the sequence's tokens.
  int first_streamed_head;
  int streamed_heads;
  int last_tile;
  int first_slot;  // Of the first tile of the item's first query head.
  int slots_per_head;
};

// A step of an item.
struct StepCursor {
  int tile;
  int head = 0;  // Counted from the item's first.

  OCTAVO_DEVICE void advance(int heads) {
    if (++head == heads) {
      head = 0;
      --tile;
    }
  }

  OCTAVO_DEVICE int slot(const GradientWork& work) const {
    return work.first_slot + head * work.slots_per_head - tile;
  }
};

// How many tiles of keys have a share of a tile of queries' gradient before the item has.
OCTAVO_DEVICE int earlier_shares(const Problem& problem, const GradientWork& work, int first_query,
                                 int query_rows, int key_rows) {
  return work.first_held / key_rows -
         contributors(problem, work.sequence, first_query, query_rows, key_rows).begin;
}

// Run by one thread. A head's tiles of keys are dealt in rising order, so an item that waits for an
// earlier tile's share waits for a block that is already running.
template <bool HoldsKeys>
class GradientScheduler {
 public:
  OCTAVO_DEVICE GradientScheduler(const Problem& problem, const Scratch& scratch,
                                  const GradientSchedule& schedule, int held_rows,
                                  int streamed_rows)
      : problem_(problem),
        scratch_(scratch),
        schedule_(schedule),
        held_rows_(held_rows),
        streamed_rows_(streamed_rows) {}

  OCTAVO_DEVICE void next(GradientWork& work) const {
    work.steps = 0;
    while (work.steps == 0) {
      const uint32_t item = atomicAdd(schedule_.counter, 1);
      if (item >= schedule_.items) return;
      describe(work, item);
    }
  }

  // Leaves the steps as they are if the item has no tokens.
  OCTAVO_DEVICE void describe(GradientWork& work, uint32_t item) const {
    locate(work, item);
    complete(work);
  }

 private:
  struct Place {
    int head;
    int tile;
  };

  // Among `heads` of `tiles` each, counted from the last item. A group's heads take turns, and
  // their longest items when causal go first. Small groups keep the streamed tiles in the L2 cache,
  // and a large one at the end lets the blocks finish together.
  OCTAVO_DEVICE Place place(uint32_t from_end, uint32_t heads, uint32_t tiles,
                            int closing_items) const {
    const uint32_t closing = min(heads, (max(closing_items, 0) + tiles - 1) / tiles);
    uint32_t later_heads = 0;
    uint32_t group = closing;
    if (from_end >= closing * tiles) {
      group = (schedule_.group_items + tiles - 1) / tiles;
      later_heads = closing + (from_end / tiles - closing) / group * group;
      group = min(group, heads - later_heads);
    }
    const uint32_t within = from_end - later_heads * tiles;
    return {static_cast<int>(heads - 1 - later_heads - within % group),
            static_cast<int>(HoldsKeys ? tiles - 1 - within / group : within / group)};
  }

  OCTAVO_DEVICE void locate(GradientWork& work, uint32_t item) const {
    const TokenTiles& tiles = schedule_.tiles;
    const uint32_t heads = schedule_.heads;
    const bool packed = tiles.offsets != nullptr;
    // Sequences of one length are dealt as one, with all their heads.
    const int first = packed ? tiles.owner_of(item / heads) : 0;
    const int count = packed ? 1 : tiles.sequences;
    const int end = tiles.first_of(first + count) * heads;
    const Place found = place(end - 1 - item, count * heads, tiles.span_of(first),
                              schedule_.closing_items - (schedule_.items - end));
    work.sequence_index = first + found.head / heads;
    work.out_head = found.head % heads;
    work.first_held = found.tile * held_rows_;
  }

  OCTAVO_DEVICE void complete(GradientWork& work) const {
    const Sequence sequence = work.sequence = sequence_at(problem_, work.sequence_index);
    const int first = work.first_held;
    const int last = min(first + held_rows_, HoldsKeys ? sequence.keys : sequence.queries) - 1;
    if (last < first) return;
    const Range streamed = tiles_of(HoldsKeys ? seeing_queries(problem_, sequence, first, last)
                                              : visible_keys(problem_, sequence, first, last),
                                    streamed_rows_);
    const uint32_t head = work.out_head;
    const uint32_t heads = HoldsKeys ? static_cast<uint32_t>(problem_.heads) / schedule_.heads : 1;
    work.held_head = HoldsKeys ? head / scratch_.parts : head;
    work.first_streamed_head =
        HoldsKeys ? head * heads : head / (problem_.heads / problem_.key_heads);
    work.streamed_heads = heads;
    work.last_tile = streamed.end - 1;
    work.steps = (streamed.end - streamed.begin) * heads;
    const TokenTiles& queries = scratch_.query_tiles;
    work.first_slot = queries.first_slot(work.sequence_index, head * heads, problem_.heads);
    work.slots_per_head = queries.span_of(work.sequence_index);
  }

  const Problem& problem_;
  const Scratch& scratch_;
  const GradientSchedule& schedule_;
  const int held_rows_;
  const int streamed_rows_;
};

}  // namespace octavo::attention::cuda
