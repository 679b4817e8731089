#include "attention/cpu/work.h"

#include <algorithm>

#include "base/threads.h"

namespace octavo::attention {
namespace {

constexpr int longest_piece_rows = 1024;
constexpr int pieces_per_thread = 8;  // So that the threads finish together.

}  // namespace

Pieces::Pieces(const Problem& problem, int tile_rows, int most_rows, int threads)
    : problem_(problem) {
  int64_t rows = std::min(most_rows, longest_piece_rows);
  if (threads > 1) {
    const int64_t all_rows = int64_t{problem.batch} * problem.query_tokens * problem.heads;
    rows = std::min(rows, all_rows / (threads * pieces_per_thread));
  }
  max_rows_ = static_cast<int>(std::max<int64_t>(rows / tile_rows, 1)) * tile_rows;

  starts_.reserve(problem.sequences + size_t{1});
  starts_.push_back(0);
  for (int index = 0; index < problem.sequences; ++index) {
    starts_.push_back(starts_.back() +
                      pieces_per_head(sequence_at(problem, index)) * problem.key_heads);
  }
}

int64_t Pieces::pieces_per_head(const Sequence& sequence) const {
  return (rows_per_head(problem_, sequence) + max_rows_ - 1) / max_rows_;
}

Piece Pieces::operator[](size_t number) const {
  const auto index = std::ranges::upper_bound(starts_, number) - starts_.begin() - 1;
  const Sequence sequence = sequence_at(problem_, static_cast<int>(index));
  const int64_t per_head = pieces_per_head(sequence);
  const auto within = static_cast<int64_t>(number - starts_[index]);
  const int64_t first_row = (per_head - 1 - within % per_head) * max_rows_;
  const int64_t rows = std::min<int64_t>(max_rows_, rows_per_head(problem_, sequence) - first_row);
  return {static_cast<int>(index), sequence, static_cast<int>(within / per_head), first_row,
          static_cast<int>(rows)};
}

// The first piece of each run, then the count. A run is one piece, or whole heads of one sequence:
// those share cache lines and pages. The last runs shrink, so that the threads finish together.
std::vector<size_t> Pieces::runs(int threads) const {
  std::vector<size_t> firsts{0};
  for (int index = 0; index < problem_.sequences; ++index) {
    const bool whole_heads = pieces_per_head(sequence_at(problem_, index)) == 1;
    for (size_t next = starts_[index]; next < starts_[index + 1]; firsts.push_back(next)) {
      const size_t share = whole_heads ? (size() - next) / (threads * pieces_per_thread) : 1;
      next += std::clamp<size_t>(share, 1, starts_[index + 1] - next);
    }
  }
  return firsts;
}

void Pieces::share(int threads, const std::function<void(size_t, const Piece*)>& work) const {
  const std::vector<size_t> firsts = runs(threads);
  parallel_for(firsts.size() - 1, threads, [&](size_t run, int) {
    const size_t last = firsts[run + 1] - 1;
    for (size_t number = firsts[run]; number < last; ++number) {
      const Piece following = (*this)[number + 1];
      work(number, &following);
    }
    work(last, nullptr);
  });
}

int useful_threads(const Problem& problem, int threads) {
  constexpr double products_per_thread = 1 << 20;  // Some tens of microseconds.
  constexpr double least_rows = 16;                // Fewer still fill a vector.
  const double rows = static_cast<double>(problem.query_tokens) * problem.heads;
  const double products = std::max(rows, least_rows * problem.key_heads) * problem.batch *
                          (problem.max_keys + 1) * (problem.head_dim + problem.value_dim);
  return static_cast<int>(std::clamp<double>(products / products_per_thread, 1, threads));
}

Range visible_keys(const Problem& problem, const Piece& piece) {
  const RowCursor first{problem, piece.key_head, piece.first_row};
  const RowCursor last{problem, piece.key_head, piece.first_row + piece.rows - 1};
  return visible_keys(problem, piece.sequence, first.query(), last.query());
}

}  // namespace octavo::attention
