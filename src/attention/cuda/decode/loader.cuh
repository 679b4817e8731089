// Brings a piece's queries, keys and values into shared memory. All threads of a block take part.
#pragma once

#include "attention/cuda/decode/plan.cuh"
#include "attention/cuda/mma/instructions.cuh"

namespace octavo::attention::cuda::decode {

// Into the L2 cache.
OCTAVO_DEVICE void prefetch(const void* first, int bytes) {
  constexpr int line_bytes = 128;
#pragma unroll 1
  for (int offset = 0; offset < bytes; offset += line_bytes) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(static_cast<const uint8_t*>(first) + offset));
  }
}

// Every row has an address of its own, so pages of any size cost nothing. Rows after the piece are
// zeros: what the cache holds there is never read.
template <Plan P>
class Loader {
 public:
  OCTAVO_DEVICE Loader(const Arguments& args, const Piece& piece, int key_head)
      : problem_(args.problem),
        page_size_(args.page_size),
        index_(piece.index),
        key_head_(key_head),
        token_(piece.sequence.first_key + piece.keys.begin +
               threadIdx.x / warp_threads * warp_keys),
        end_(piece.sequence.first_key + piece.keys.end),
        tiles_left_(divide_up(piece.keys.end - piece.keys.begin, P.keys)) {
    place_.batch = cache_row(problem_, index_);
    look_up();
  }

  // Starts the next tile, if there is one.
  OCTAVO_DEVICE void load_next(uint32_t stage) {
    if (tiles_left_ == 0) return;
    const uint16_t* key = own_row(problem_.key);
    const uint16_t* value = own_row(problem_.value);
    const int present = end_ - token_;
    token_ += P.keys;
    --tiles_left_;
    look_up();
    copy_rows(stage, key, problem_.head_dim, present);
    copy_rows(stage + P.tile_bytes(), value, problem_.value_dim, present);
    // Turing's copies are over when this returns, so memory would idle during the arithmetic.
    if (is_turing && tiles_left_ > 0 && lane() < warp_keys) {
      prefetch(own_row(problem_.key), 2 * problem_.head_dim);
      prefetch(own_row(problem_.value), 2 * problem_.value_dim);
    }
  }

 private:
  static constexpr int warp_keys = P.keys / P.warps;
  static_assert(warp_keys <= warp_threads && warp_keys % 8 == 0 && P.chunks() <= warp_threads);

  // Lane i finds the warp's row i, a tile ahead. The page's number is clamped only when it is used,
  // so that nothing waits for the table here.
  OCTAVO_DEVICE void look_up() {
    if (tiles_left_ == 0) return;
    const uint32_t token = min(token_ + lane() % warp_keys, end_ - 1);
    place_.token = token;
    if (const PageTable& pages = problem_.pages; pages.entries != nullptr) {
      place_.batch = pages.entries[index_ * pages.stride + page_size_.quotient(token)];
      place_.token = page_size_.remainder(token);
    }
  }

  OCTAVO_DEVICE const uint16_t* own_row(const Operand<const void>& tensor) const {
    return row_at(tensor, clamped(place_.batch, 0, problem_.key_batch - 1), place_.token,
                  key_head_);
  }

  // The rows leave the L2 cache first, so that a step's keys do not push out everything else.
  OCTAVO_DEVICE void copy_rows(uint32_t tile, const uint16_t* own, int dim, int present) const {
    constexpr int pass_rows = warp_threads / P.chunks();
    constexpr int passes = warp_keys / pass_rows;
    const int chunk = lane() % P.chunks();
    const bool within = chunk * chunk_dims < dim;
    const int wanted_rows = within ? present : 0;
    const uint32_t first = tile + threadIdx.x / warp_threads * warp_keys * P.row_bytes();
    const auto row_of = [](int pass) { return pass * pass_rows + lane() / P.chunks(); };
    constexpr int held = passes < 8 ? passes : 8;  // Turing has no registers for more.
#pragma unroll
    for (int done = 0; done < passes; done += held) {
      mma::ChunkCopy copies[held];
#pragma unroll
      for (int i = 0; i < held; ++i) {
        const int row = row_of(done + i);
        const uint64_t from = __shfl_sync(all_lanes, reinterpret_cast<uint64_t>(own), row);
        copies[i].template start<Reuse::never>(
            first + chunk_offset<P>(row, chunk),
            reinterpret_cast<const uint4*>(from) + (within ? chunk : 0), row < wanted_rows);
      }
#pragma unroll
      for (int i = 0; i < held; ++i) {
        copies[i].finish(first + chunk_offset<P>(row_of(done + i), chunk));
      }
    }
  }

  const Problem& problem_;
  const Divisor& page_size_;
  const int index_;
  const int key_head_;
  int token_;  // The warp's first in the next tile.
  const int end_;
  int tiles_left_;
  KeyPlace place_;
};

// Asks the L2 cache for a piece's first keys and values. More than a quarter of them measured
// slower: what the kernel has to read first then queues behind them.
template <Plan P>
OCTAVO_DEVICE void prefetch_piece(const Arguments& args, const Piece& piece, int key_head) {
  const Problem& problem = args.problem;
  const int quarter = (piece.keys.end - piece.keys.begin) / 4;
  const int end = piece.keys.begin + min(args.prefetch_keys, quarter);
#pragma unroll 1
  for (int key = piece.keys.begin + threadIdx.x; key < end; key += P.threads()) {
    const KeyPlace place = key_place(problem, piece.index, piece.sequence.first_key + key);
    const auto ask = [&](const Operand<const void>& operand, int dim) {
      prefetch(row_at(operand, place.batch, place.token, key_head), 2 * dim);
    };
    ask(problem.key, problem.head_dim);
    ask(problem.value, problem.value_dim);
  }
}

// Calls visit(offset, row, query, chunk, present) for the chunks of all rows that warps will read.
template <Plan P, class Visitor>
OCTAVO_DEVICE void for_each_query_chunk(const Rows& rows, Visitor visit) {
  const Problem& problem = rows.args.problem;
  const Sequence& sequence = rows.piece.sequence;
  const int chunk = threadIdx.x % P.chunks();
  const int count = rows.count();
#pragma unroll 1
  for (int row = threadIdx.x / P.chunks(); row < divide_up(count, warp_rows) * warp_rows;
       row += P.threads() / P.chunks()) {
    const bool present = row < count && chunk * chunk_dims < problem.head_dim;
    const int source = present ? row : 0;
    const int query = rows.query(source);
    visit(chunk_offset<P>(row, chunk),
          row_at(problem.query, sequence.batch, sequence.first_query + query, rows.head(source)),
          query, present ? chunk : 0, present);
  }
}

template <Plan P>
OCTAVO_DEVICE void copy_queries(const Rows& rows, uint32_t tile) {
  for_each_query_chunk<P>(rows, [&](int offset, const uint16_t* row, int, int chunk, bool present) {
    mma::ChunkCopy copy;
    copy.start<Reuse::never>(tile + offset, row + chunk * chunk_dims, present);
    copy.finish(tile + offset);
  });
}

template <Plan P>
OCTAVO_DEVICE void turn_queries(const Rows& rows, uint8_t* tile) {
  const Append& append = rows.args.append;
  const int cached = cached_keys(rows.args.problem, rows.piece.index);
  for_each_query_chunk<P>(
      rows, [&](int offset, const uint16_t* row, int query, int chunk, bool present) {
        const int angles = query_angle_row(append, cached, query);
        *reinterpret_cast<uint4*>(tile + offset) =
            present ? turned_chunk<P.dtype>(append, row, chunk, angles) : uint4{};
      });
}

// A block stores the new tokens that it is about to read, so no block waits for another. Those that
// no query sees go with the first part or the last. Members with the same key head store the same.
template <Plan P>
OCTAVO_DEVICE void append_piece(const Arguments& args, const Piece& piece, int key_head) {
  const Problem& problem = args.problem;
  if (problem.appended_keys == 0) [[likely]]
    return;
  const int before = cached_keys(problem, piece.index) - piece.sequence.first_key;
  const int begin = piece.part == 0 ? 0 : max(piece.keys.begin - before, 0);
  const int end = piece.part == piece.parts - 1
                      ? problem.appended_keys
                      : min(piece.keys.end - before, problem.appended_keys);
  if (begin >= end) return;
  constexpr int token_threads = 2 * P.chunks();
  const int chunk = threadIdx.x % token_threads;
#pragma unroll 1
  for (int first = begin; first < end; first += P.threads() / token_threads) {
    const int number = first + threadIdx.x / token_threads;
    if (number < end && chunk < appended_chunks(problem)) {
      append_chunk<P.dtype>(problem, args.append, piece.index, number, key_head, chunk);
    }
  }
  __syncthreads();
}

}  // namespace octavo::attention::cuda::decode
