// Fetches the rows that a thread needs next, a few at a time while it multiplies.
//
// A head's rows lie too far apart for the processor to foresee, and asking for many at once stalls
// it as long as reading them would.
#pragma once

#include <cstdint>

#include "attention/cpu/work.h"

namespace octavo::attention {

class Lookahead {
 public:
  // Rows are spread over `scorings` products that give scores, and one that sums.
  Lookahead(const Problem& problem, int scorings) : problem_(problem), steps_(16 * scorings + 4) {}

  template <class Memory>
  void add_keys(const Piece& piece, Range keys, const Operand<Memory>& tensor, int dims) {
    for_each_key(problem_, piece.index, piece.sequence, keys, tensor.strides, piece.key_head,
                 [&](int, int64_t start) { add(tensor.data, start, dims); });
  }

  void add_keys(const Piece& piece, Range keys) {
    add_keys(piece, keys, problem_.key, problem_.head_dim);
    add_keys(piece, keys, problem_.value, problem_.value_dim);
  }

  // Up to `count` of the piece's rows from `first` on, in a tensor that has a row for each query.
  template <class Memory>
  void add_rows(const Piece& piece, int first, int count, const Operand<Memory>& tensor, int dims) {
    RowCursor row{problem_, piece.key_head, piece.first_row + first};
    for (int left = std::min(count, piece.rows - first); left > 0; --left, row.advance()) {
      add(tensor.data, row.offset_in(tensor.strides, piece.sequence), dims);
    }
  }

  // A product calls this between its groups of lines.
  [[gnu::always_inline]] void step() { fetch_until(std::min(count_, fetched_ + pace_)); }

  // Comes after the last row has been added.
  void start() { pace_ = count_ / steps_ + 1; }

  void finish() {
    fetch_until(count_);
    fetched_ = count_ = 0;
  }

 private:
  static constexpr int capacity = 512;  // Four tensors' rows of a block, and four of a tile.
  static constexpr uintptr_t line_bytes = 64;

  struct Row {
    const char* begin;
    const char* end;
  };

  void add(const void* data, int64_t start, int dims) {
    const char* begin = static_cast<const char*>(data) + start * element_bytes_;
    if (count_ == capacity) return;
    rows_[count_++] = {begin - reinterpret_cast<uintptr_t>(begin) % line_bytes,
                       begin + dims * element_bytes_};
  }

  [[gnu::always_inline]] void fetch_until(int end) {
    for (int row = fetched_; row < end; ++row) {
      for (const char* line = rows_[row].begin; line < rows_[row].end; line += line_bytes) {
        __builtin_prefetch(line, 0, 3);
      }
    }
    fetched_ = end;
  }

  const Problem& problem_;
  const int steps_;  // About as many as those take at the least.
  const int element_bytes_ = element_bytes(problem_.dtype);
  int count_ = 0;
  int fetched_ = 0;
  int pace_ = 0;
  Row rows_[capacity];
};

}  // namespace octavo::attention
