// How a call is cut into pieces for the threads.
#pragma once

#include <cstdint>
#include <vector>

#include "attention/problem.h"

namespace octavo::attention {

// The query heads that share a key head are attended together: row r of a sequence and key head is
// query r / group and the head r % group of that group.
struct Piece {
  int index;  // Of the sequence.
  Sequence sequence;
  int key_head;
  int64_t first_row;
  int rows;
  bool is_whole_head;
};

class Pieces {
 public:
  // Every piece starts at a multiple of `tile_rows`, so tiles do not depend on the thread count.
  Pieces(const Problem& problem, int tile_rows, int threads);

  size_t size() const { return starts_.back(); }
  Piece operator[](size_t number) const;

 private:
  int64_t pieces_per_head(const Sequence& sequence) const;

  const Problem& problem_;
  int group_;
  int max_rows_;
  std::vector<size_t> starts_;  // The number of each sequence's first piece, then the count.
};

// `threads`, or fewer where waking one would take longer than its share of the work.
int useful_threads(const Problem& problem, int threads);

// At least `count` floats that belong to this thread until its next call. Aligned to 64 bytes.
float* thread_scratch(size_t count);

}  // namespace octavo::attention
