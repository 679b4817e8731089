#include "attention/cpu/work.h"

#include <algorithm>
#include <memory>

namespace octavo::attention {
namespace {

// A piece's queries and sums stay in a 512 kB second-level cache while its keys stream past. More
// rows would spread the cost of copying those keys further.
constexpr int resident_floats = 96 * 1024;
constexpr int most_rows = 1024;
constexpr int pieces_per_thread = 8;  // So that the threads finish together.

}  // namespace

Pieces::Pieces(const Problem& problem, int tile_rows, int threads)
    : problem_(problem), group_(problem.heads / problem.key_heads) {
  int64_t rows = std::min(most_rows, resident_floats / (problem.head_dim + problem.value_dim));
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
  return (int64_t{sequence.queries} * group_ + max_rows_ - 1) / max_rows_;
}

Piece Pieces::operator[](size_t number) const {
  const auto index = std::ranges::upper_bound(starts_, number) - starts_.begin() - 1;
  const Sequence sequence = sequence_at(problem_, static_cast<int>(index));
  const int64_t per_head = pieces_per_head(sequence);
  const auto within = static_cast<int64_t>(number - starts_[index]);
  // Last rows first: under a causal mask they see the most keys.
  const int64_t first_row = (per_head - 1 - within % per_head) * max_rows_;
  const int64_t rows = std::min<int64_t>(max_rows_, int64_t{sequence.queries} * group_ - first_row);
  return {static_cast<int>(index), sequence,     static_cast<int>(within / per_head), first_row,
          static_cast<int>(rows),  per_head == 1};
}

int useful_threads(const Problem& problem, int threads) {
  constexpr double products_per_thread = 1 << 20;  // Some tens of microseconds.
  constexpr double least_rows = 16;                // Fewer still fill a vector.
  const double rows = static_cast<double>(problem.query_tokens) * problem.heads;
  const double products = std::max(rows, least_rows * problem.key_heads) * problem.batch *
                          (problem.max_keys + 1) * (problem.head_dim + problem.value_dim);
  return static_cast<int>(std::clamp<double>(products / products_per_thread, 1, threads));
}

float* thread_scratch(size_t count) {
  constexpr size_t alignment = 64;
  thread_local std::vector<float> memory;
  memory.resize(std::max(memory.size(), count + alignment / sizeof(float)));
  void* start = memory.data();
  size_t bytes = memory.size() * sizeof(float);
  return static_cast<float*>(std::align(alignment, count * sizeof(float), start, bytes));
}

}  // namespace octavo::attention
