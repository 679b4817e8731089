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
  }
  if (problem.key_ends != nullptr) {
    sequence.keys = clamped(problem.key_ends[index], 0, sequence.keys);
  }
  if (problem.key_begins != nullptr) {
    const int skipped = clamped(problem.key_begins[index], 0, sequence.keys);
    sequence.first_key += skipped;
    sequence.keys -= skipped;
  }
  return sequence;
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
