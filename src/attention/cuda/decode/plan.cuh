// The shape of one decode kernel, its arguments and its shared memory.
#pragma once

#include <algorithm>

#include "attention/cuda/decode/append.cuh"
#include "attention/cuda/divisor.cuh"
#include "attention/cuda/warp.cuh"

namespace octavo::attention::cuda::decode {

inline constexpr int step_keys = 16;  // What a warp takes at a time.
inline constexpr int max_rows = 64;   // Of a block.

struct Plan {
  DType dtype;
  int dim;   // Of keys and values. Smaller ones are padded with zeros as they are loaded.
  int keys;  // In a tile.
  int stages = 3;
  int warps = 4;

  OCTAVO_HOST_DEVICE constexpr int threads() const { return warps * warp_threads; }
  OCTAVO_HOST_DEVICE constexpr int rows() const { return warps * warp_rows; }
  OCTAVO_HOST_DEVICE constexpr int chunks() const { return dim / chunk_dims; }
  OCTAVO_HOST_DEVICE constexpr int row_bytes() const { return chunks() * chunk_bytes; }
  OCTAVO_HOST_DEVICE constexpr int tile_bytes() const { return keys * row_bytes(); }
  // A stage is a tile of keys followed by a tile of values.
  OCTAVO_HOST_DEVICE constexpr int stage_bytes() const { return 2 * tile_bytes(); }
  // A row of a partial result: the weighted values, their RowTotal's sum and power, and padding.
  OCTAVO_HOST_DEVICE constexpr int partial_floats() const { return dim + 4; }
  // The warps' partial results take the place of the stages.
  OCTAVO_HOST_DEVICE constexpr int shared_bytes() const {
    const int partial_bytes = rows() * partial_floats() * sizeof(float);
    return stages * stage_bytes() > partial_bytes ? stages * stage_bytes() : partial_bytes;
  }
};

// Where a tile keeps a chunk. The swizzle spreads a chunk of eight rows over all banks.
template <Plan P>
OCTAVO_DEVICE uint32_t chunk_offset(uint32_t row, uint32_t chunk) {
  return row * P.row_bytes() + chunk / 8 * 8 * chunk_bytes + (chunk ^ row) % 8 * chunk_bytes;
}

// That share a key head.
inline int64_t count_rows(const Problem& problem) {
  return std::max(problem.max_queries, 1) * int64_t{problem.heads / problem.key_heads};
}

// Blocks form teams. A team's members read the same tokens at about the same time, each for one key
// head and for some of the rows that share it. Row r is query r / sharing, in head r % sharing of
// that group.
struct Arguments {
  Problem problem;
  Append append;
  Divisor sharing;  // Query heads for each key head.
  Divisor page_size;
  int teams;
  int members;
  int rows;            // Of a member, at most.
  int row_bits;        // 2^row_bits warps take different rows, and the others different keys.
  int prefetch_keys;   // For each block, at most. 0: the kernel never starts early.
  float* partials;     // Two results of `rows` rows for each block. Null if nothing is split.
  uint32_t* counters;  // One for each block. Zero before and after a launch.
};

// The keys of one sequence that fall to a team.
struct Piece {
  int index;
  Sequence sequence;
  Range keys;
  int part;  // Consecutive teams have the sequence's `parts`. Some may hold no key.
  int parts;
};

// A block's place in its team.
struct Member {
  int team;
  int key_head;
  int first_row;

  Member() = default;
  OCTAVO_DEVICE explicit Member(const Arguments& args) : team(blockIdx.x / args.members) {
    const uint32_t member = blockIdx.x - team * args.members;
    key_head = member % args.problem.key_heads;
    first_row = member / args.problem.key_heads * args.rows;
  }
};

// A block's rows of one sequence, numbered from 0.
struct Rows {
  const Arguments& args;
  const Member& member;
  const Piece& piece;

  // May be negative.
  OCTAVO_DEVICE int count() const {
    const int queries = min(piece.sequence.queries, args.problem.max_queries);
    return min(queries * args.sharing.value() - member.first_row, args.rows);
  }
  OCTAVO_DEVICE int query(int row) const { return args.sharing.quotient(member.first_row + row); }
  OCTAVO_DEVICE int head(int row) const {
    return member.key_head * args.sharing.value() + args.sharing.remainder(member.first_row + row);
  }
};

}  // namespace octavo::attention::cuda::decode
