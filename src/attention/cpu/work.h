// How a call is cut into pieces for the threads, and where a piece's rows and keys lie.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "attention/elements.h"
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
};

class Pieces {
 public:
  // Every piece starts at a multiple of `tile_rows`, so tiles do not depend on the thread count.
  // A head's pieces follow each other, last rows first: under a causal mask they see the most keys.
  Pieces(const Problem& problem, int tile_rows, int most_rows, int threads);

  size_t size() const { return starts_.back(); }
  Piece operator[](size_t number) const;

  // Calls work(number, following) for each piece, where `following` is the same thread's next one,
  // or null. A piece is begun only after those before it in its head.
  void share(int threads, const std::function<void(size_t, const Piece*)>& work) const;

 private:
  int64_t pieces_per_head(const Sequence& sequence) const;
  std::vector<size_t> runs(int threads) const;

  const Problem& problem_;
  int max_rows_;
  std::vector<size_t> starts_;  // The number of each sequence's first piece, then the count.
};

// `threads`, or fewer where waking one would take longer than its share of the work.
int useful_threads(const Problem& problem, int threads);

inline int64_t rows_per_head(const Problem& problem, const Sequence& sequence) {
  return int64_t{sequence.queries} * (problem.heads / problem.key_heads);
}

// The keys that any of its rows can see.
Range visible_keys(const Problem& problem, const Piece& piece);

inline bool sees_nothing(const Problem& problem, const Sequence& sequence, int query) {
  const Range keys = visible_keys(problem, sequence, query, query);
  return keys.begin == keys.end;
}

// Walks a key head's rows without a division for each.
class RowCursor {
 public:
  RowCursor(const Problem& problem, int key_head, int64_t row)
      : group_(problem.heads / problem.key_heads),
        first_head_(key_head * group_),
        query_(static_cast<int>(row / group_)),
        member_(static_cast<int>(row % group_)) {}

  int query() const { return query_; }
  int head() const { return first_head_ + member_; }

  int64_t offset_in(Strides strides, const Sequence& sequence) const {
    return row_offset(strides, sequence.batch, sequence.first_query + query_, head());
  }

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

// Calls action(key - keys.begin, the index of its row's first element), looking up each page once.
template <class Action>
[[gnu::always_inline]] inline void for_each_key(const Problem& problem, int index,
                                                const Sequence& sequence, Range keys,
                                                Strides strides, int head, Action action) {
  const int count = keys.end - keys.begin;
  for (int row = 0; row < count;) {
    const KeyPlace place = key_place(problem, index, sequence.first_key + keys.begin + row);
    const int end = problem.pages.entries == nullptr
                        ? count
                        : std::min(count, row + problem.pages.page_size - place.token);
    int64_t start = row_offset(strides, place.batch, place.token, head);
    for (; row < end; ++row, start += strides.token) action(row, start);
  }
}

}  // namespace octavo::attention
