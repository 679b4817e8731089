// A validated call as every back end receives it, and the rules that they share. Plain data, which
// host and device code both compile.
#pragma once

#include <cstdint>

#include "octavo/attention.h"

#ifdef __CUDACC__
#define OCTAVO_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define OCTAVO_HOST_DEVICE inline
#endif

namespace octavo::attention {

// A window's side that hides nothing. Added to any position, it still fits an int.
inline constexpr int unbounded = 2 * max_tokens;

// An axis of length 1 has a contiguous tensor's stride, whatever the caller gave. Other strides may
// be zero or, where the back end allows, negative.
template <class Memory>
struct Operand {
  Memory* data;
  Strides strides;
};

struct PerHead {
  const float* data;  // Null: absent.
  int64_t sequence_stride;

  OCTAVO_HOST_DEVICE float at(int sequence, int head, float absent) const {
    return data != nullptr ? data[sequence * sequence_stride + head] : absent;
  }
};

// Row s lists the pages of sequence s in order. Key and value are then (pages, page_size,
// key_heads, dim), so a page's number goes with their batch stride.
struct PageTable {
  const int32_t* entries;  // Null: not paged.
  int64_t stride;          // From one row to the next.
  int page_size;           // From 1, and not always a power of two. On a GPU, from 16.
};

// The output has at least one element. There may be no keys (key_tokens is 0 and their pointers may
// be null) and, when packed, no sequences; the output and the log-sum-exp are still written whole.
struct Problem {
  DType dtype;  // Of query, key and value.
  DType out_dtype;
  Operand<const void> query;  // (batch, query_tokens, heads, head_dim)
  Operand<const void> key;    // (batch, key_tokens, key_heads, head_dim)
  Operand<const void> value;  // (batch, key_tokens, key_heads, value_dim)
  Operand<void> out;          // (batch, query_tokens, heads, value_dim)
  float* log_sum_exp;         // Null, or contiguous (batch, heads, query_tokens). Counts the sink.
  void* probabilities;  // Null, or contiguous (sequences, heads, max_queries, max_keys), out_dtype.

  int batch;      // 1 when packed.
  int sequences;  // `batch` unless packed.
  int query_tokens;
  int key_tokens;
  int max_queries;  // Of one sequence; at most query_tokens.
  int max_keys;
  int heads;
  int key_heads;
  int head_dim;
  int value_dim;

  // Read these through sequence_at: on a GPU nobody has checked their contents.
  const int32_t* query_offsets;  // Null unless packed.
  const int32_t* key_offsets;
  const int32_t* key_begins;  // Each may be null.
  const int32_t* key_ends;

  float scale;       // Finite.
  int window_left;   // From 0, or `unbounded`.
  int window_right;  // Likewise; 0 when causal.
  float softcap;     // 0: none.
  PerHead alibi_slopes;
  PerHead sinks;          // Natural logits, neither scaled nor capped.
  PerHead query_descale;  // These three go by key head, and come with float8 only.
  PerHead key_descale;
  PerHead value_descale;
  Dropout dropout;  // See dropout.h.

  // A cache comes without float8, dropout and probabilities. Find its keys through key_place.
  int key_batch;  // The first axis of key and value: `batch`, or the cache's rows, or its pages.
  const int32_t* cache_rows;  // Null, or the row of key and value that each sequence reads.
  PageTable pages;    // Never with cache_rows. key_tokens is then what one row's pages can hold.
  int appended_keys;  // New in this call: sequence_at adds them to key_ends.
  int splits;         // Into how many parts to cut a sequence's keys, as a hint. 0: choose.
};

// What precedes attention over a cache. Each sequence's problem.appended_keys new keys and values
// are stored from its token cached_keys() on, and then attended to like the others. Those that fall
// at or past problem.key_tokens are left out. Never with packing.
struct Append {
  Operand<const void> key;    // (batch, appended_keys, key_heads, head_dim)
  Operand<const void> value;  // (batch, appended_keys, key_heads, value_dim)
  void* key_cache;            // problem.key.data and problem.value.data, to write to.
  void* value_cache;

  // With tables, the new keys turn before they are stored, and the queries before they attend; the
  // query tensor stays as it is. A pair (a, b) becomes (a cos - b sin, a sin + b cos) in float32.
  const void* cos;  // Null, or contiguous (positions, pairs), aligned to one element only.
  const void* sin;
  DType table_dtype;     // The query's, or float32.
  int positions;         // From 1.
  int pairs;             // From 1 to head_dim / 2.
  bool interleaved;      // Pair i is the dims (2i, 2i + 1); else (i, i + pairs).
  bool queries_advance;  // Query t turns as the new key t does; else all as the first new key.
};

// The back end writes every element of every gradient: zeros for tokens that no sequence holds and
// for keys that no query sees. Never with float8, a cache or probabilities. Here
// forward.query_tokens may be 0 as well as forward.key_tokens, but not both.
struct BackwardProblem {
  Problem forward;  // Its `out` and `log_sum_exp` hold the forward pass's results, to be read.
  Operand<const void> out_gradient;  // Each has the shape and dtype of what it is the gradient of,
  Operand<void> query_gradient;      // and strides of its own.
  Operand<void> key_gradient;
  Operand<void> value_gradient;
  // Null, or contiguous (sequences, heads): over the sequence's queries, the sum of
  // -exp(sink - log_sum_exp) * dot(out, out_gradient).
  float* sink_gradient;
  bool deterministic;  // Equal calls must give equal bits.
};

// Where a sequence lies in the tensors. Queries and keys are then counted from its first.
struct Sequence {
  int batch;
  int first_query;
  int queries;
  int first_key;
  int keys;

  // The query's place among the keys, which windows and ALiBi measure from.
  OCTAVO_HOST_DEVICE int position(int query) const { return query + keys - queries; }
};

OCTAVO_HOST_DEVICE int clamped(int value, int low, int high) {
  return value < low ? low : value > high ? high : value;
}

// Lies within the tensors, whatever the offsets and ranges hold. Only wrong offsets make it longer
// than max_queries or max_keys.
OCTAVO_HOST_DEVICE Sequence sequence_at(const Problem& problem, int index) {
  Sequence sequence{index, 0, problem.query_tokens, 0, problem.key_tokens};
  if (problem.query_offsets != nullptr) {
    const int32_t* queries = problem.query_offsets + index;
    const int32_t* keys = problem.key_offsets + index;
    const int first_query = clamped(queries[0], 0, problem.query_tokens);
    const int first_key = clamped(keys[0], 0, problem.key_tokens);
    sequence = {0, first_query,
                clamped(queries[1], first_query, problem.query_tokens) - first_query, first_key,
                clamped(keys[1], first_key, problem.key_tokens) - first_key};
    if (problem.pages.entries != nullptr) {  // The offsets then give only lengths.
      const int before = keys[0] < 0 ? 0 : keys[0];
      sequence.first_key = 0;
      sequence.keys = keys[1] < before ? 0 : clamped(keys[1] - before, 0, problem.key_tokens);
    }
  }
  if (problem.key_ends != nullptr) {
    const int end = clamped(problem.key_ends[index], 0, sequence.keys) + problem.appended_keys;
    sequence.keys = end < sequence.keys ? end : sequence.keys;
  }
  if (problem.key_begins != nullptr) {
    const int skipped = clamped(problem.key_begins[index], 0, sequence.keys);
    sequence.first_key += skipped;
    sequence.keys -= skipped;
  }
  return sequence;
}

OCTAVO_HOST_DEVICE float& log_sum_exp_at(const Problem& problem, const Sequence& sequence,
                                         int query, int head) {
  const int64_t line = int64_t{sequence.batch} * problem.heads + head;
  return problem.log_sum_exp[line * problem.query_tokens + (sequence.first_query + query)];
}

// The batch index in key and value of a sequence that is not paged.
OCTAVO_HOST_DEVICE int cache_row(const Problem& problem, int index) {
  if (problem.cache_rows != nullptr) {
    return clamped(problem.cache_rows[index], 0, problem.key_batch - 1);
  }
  return problem.query_offsets != nullptr ? 0 : index;
}

// The batch index in key and value of a sequence's page `number`, which begins below key_tokens.
OCTAVO_HOST_DEVICE int page_at(const Problem& problem, int index, int number) {
  return clamped(problem.pages.entries[index * problem.pages.stride + number], 0,
                 problem.key_batch - 1);
}

struct KeyPlace {
  int batch;
  int token;
};

// Where key and value hold the token `first_key + key` of a sequence, which is below key_tokens.
OCTAVO_HOST_DEVICE KeyPlace key_place(const Problem& problem, int index, int token) {
  if (problem.pages.entries == nullptr) return {cache_row(problem, index), token};
  return {page_at(problem, index, token / problem.pages.page_size),
          token % problem.pages.page_size};
}

// The token at which a sequence's new keys begin, left padding included. From 0 to key_tokens.
OCTAVO_HOST_DEVICE int cached_keys(const Problem& problem, int index) {
  if (problem.key_ends == nullptr) return problem.key_tokens - problem.appended_keys;
  return clamped(problem.key_ends[index], 0, problem.key_tokens);
}

// The row of the rotary tables for the new key `number` of a sequence with `cached` keys.
OCTAVO_HOST_DEVICE int key_angle_row(const Append& append, int cached, int number) {
  return clamped(cached + number, 0, append.positions - 1);
}

OCTAVO_HOST_DEVICE int query_angle_row(const Append& append, int cached, int query) {
  return key_angle_row(append, cached, append.queries_advance ? query : 0);
}

struct Range {
  int begin;
  int end;  // Never below `begin`.
};

// The keys that any of the queries from `first` to `last`, inclusive, can see.
OCTAVO_HOST_DEVICE Range visible_keys(const Problem& problem, const Sequence& sequence, int first,
                                      int last) {
  const int begin = clamped(sequence.position(first) - problem.window_left, 0, sequence.keys);
  return {begin, clamped(sequence.position(last) + problem.window_right + 1, begin, sequence.keys)};
}

// The query tokens that packed sequences cover. A back end gives the rest zeros and +infinity.
OCTAVO_HOST_DEVICE Range packed_queries(const Problem& problem) {
  const int begin = clamped(problem.query_offsets[0], 0, problem.query_tokens);
  return {begin, clamped(problem.query_offsets[problem.sequences], begin, problem.query_tokens)};
}

}  // namespace octavo::attention
