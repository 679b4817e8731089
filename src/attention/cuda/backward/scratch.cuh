// What the kernels of a backward pass hand each other in device memory.
#pragma once

#include "attention/cuda/warp.cuh"
#include "attention/dropout.h"

namespace octavo::attention::cuda {

// Numbers the tiles that cut each sequence's queries, or its keys. A packed sequence starts where
// it would if every one before it wasted a tile, which needs no prefix sum. So a sequence owns a
// span of numbers, of which the last may have no tokens.
struct TokenTiles {
  const int32_t* offsets;  // Null unless packed.
  int tokens;
  int sequences;
  int rows;  // Of a tile.
  int total;

  // Defined for `sequences` too.
  OCTAVO_DEVICE int first_of(int sequence) const {
    if (offsets == nullptr) return sequence * divide_up(tokens, rows);
    if (sequence == 0) return 0;
    if (sequence == sequences) return total;
    return clamped(offsets[sequence], 0, tokens) / rows + sequence;
  }

  OCTAVO_DEVICE int span_of(int sequence) const {
    return first_of(sequence + 1) - first_of(sequence);
  }

  // A sequence whose span holds the tile, even if the offsets are out of order.
  OCTAVO_DEVICE int owner_of(int tile) const {
    if (offsets == nullptr) return tile / divide_up(tokens, rows);
    int low = 0;
    for (int high = sequences; high - low > 1;) {
      const int middle = low + (high - low) / 2;
      (first_of(middle) <= tile ? low : high) = middle;
    }
    return low;
  }

  // Each tile of each head has a slot. A head's slots run from its last tile to its first, the
  // order in which they are worked on. This gives the slot of the head's first tile.
  OCTAVO_DEVICE int first_slot(int sequence, int head, int heads) const {
    return first_of(sequence) * heads + (head + 1) * span_of(sequence) - 1;
  }
};

// Of a tile of queries. Rows past the sequence's end have an infinite sum, and so no weights.
template <int Queries>
struct alignas(16) RowStatistics {
  float log_sums[Queries];      // Base 2. These two are ordered by statistic_index.
  float dots[Queries];          // Of the output with its gradient.
  DropoutRow dropout[Queries];  // Left out of device memory when there is no dropout.
};

// Where queries are a fragment's columns, this lets a thread load four of its own at once.
OCTAVO_DEVICE constexpr int statistic_index(int row) {
  return row / 16 * 16 + row % 8 / 2 * 4 + row / 8 % 2 * 2 + row % 2;
}

// Follows the float32 sum that becomes a tile of the queries' gradient.
struct alignas(32) SumTicket {
  uint32_t arrived;  // Tiles of keys that have added their share, or else their warps.
  uint32_t expected;
  int rows;             // 0: nothing will be added.
  int64_t first_row;    // In Scratch::sums.
  int64_t destination;  // Elements from the gradient's start.
};

// The sums of one head of one sequence are consecutive rows.
OCTAVO_DEVICE int64_t first_sum_row(const Problem& problem, const Sequence& sequence, int head) {
  const int64_t token = int64_t{sequence.batch} * problem.query_tokens + sequence.first_query;
  return token * problem.heads + int64_t{head} * sequence.queries;
}

// Within a row of sums, runs of 8 columns change places to avoid conflicts in shared memory.
OCTAVO_DEVICE int sum_column(int row, int column) { return column ^ (row % 4 * 8); }

// What blocks draw their work from. Offsets that are out of order would leave blocks
// waiting for shares that never come, so then these start past every item.
struct Counters {
  uint32_t key_items;
  uint32_t query_items;
  uint32_t tickets;
};

inline constexpr int max_gradient_items = 1 << 30;

struct Scratch {
  TokenTiles query_tiles;
  int slots;
  int statistics_bytes;  // Of one slot.
  Counters* counters;
  uint8_t* statistics;
  SumTicket* tickets;  // One a slot. Null, like `sums`, if the queries have a pass of their own.
  float* sums;

  // The query heads of one key head are cut into this many parts. Beyond one, each part writes its
  // gradients to scratch memory, as if it had a key head of its own.
  int parts;
  Operand<void> key_gradient;
  Operand<void> value_gradient;

  OCTAVO_DEVICE float* statistics_at(int slot) const {
    return reinterpret_cast<float*>(statistics + int64_t{slot} * statistics_bytes);
  }
};

}  // namespace octavo::attention::cuda
