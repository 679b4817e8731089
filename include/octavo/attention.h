// Exact attention, softmax(scale * Q K^T) V, on the CPU or an NVIDIA GPU, over memory that the
// caller owns. Later releases may append members to these structs and values to these enums, so
// initialise members by name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "octavo/error.h"

namespace octavo::attention {

inline constexpr int max_head_dim = 256;
inline constexpr int max_tokens = 1 << 29;  // Along one tensor's token axis.

enum class DType { float32, float16, bfloat16, float8_e4m3 };

enum class Backend {
  automatic,  // The fastest that can do the call. On the CPU, never the reference.
  reference,  // Plain loops in double precision on the CPU, for checking the others.
  cpu,
  hopper,  // Compute capability 9.0.
  ampere,  // 8.0 and later.
  turing,  // 7.5 and later, in float16 only.
};

// The enumerator's own spelling.
std::string_view to_string(DType dtype);
std::string_view to_string(Backend backend);

struct Shape {
  int64_t batch = 1;  // 1 for packed sequences, whose tokens follow each other.
  int64_t tokens = 0;
  int64_t heads = 0;
  int64_t dim = 0;
};

// In elements. The `dim` axis is contiguous.
struct Strides {
  int64_t batch = 0;
  int64_t token = 0;
  int64_t head = 0;
};

constexpr Strides contiguous(const Shape& shape) {
  return {shape.tokens * shape.heads * shape.dim, shape.heads * shape.dim, shape.dim};
}

// Every pointer in this header is to the memory of the device that runs the call.
template <class Memory>
struct Tensor {
  Memory* data = nullptr;
  DType dtype = DType::float32;
  Shape shape;
  Strides strides = contiguous(shape);
};

// Sequence s has the tokens from offsets[s] up to offsets[s + 1]. Rows of the output that belong to
// no sequence are zeros. Offsets out of order or range are refused on the CPU and clamped on a GPU.
struct Packing {
  int64_t sequences = 0;
  const int32_t* query_offsets = nullptr;  // Both hold sequences + 1 entries.
  const int32_t* key_offsets = nullptr;
  int64_t max_query_tokens = 0;  // No sequence is longer.
  int64_t max_key_tokens = 0;
};

// Narrows sequence s to its keys from begin[s] up to end[s]; the others may hold anything. Either
// may be null.
struct KeyRanges {
  const int32_t* begin = nullptr;
  const int32_t* end = nullptr;
};

// Keys and values lie in pages, as (pages, page size, heads, dim), and row s of the table lists the
// pages of sequence s in order. Entries past a sequence's keys may hold anything. On a GPU a page
// holds at least 16 tokens. Not for float8, dropout or gradients.
struct Pages {
  const int32_t* entries = nullptr;
  int64_t pages_per_sequence = 0;
  int64_t stride = pages_per_sequence;  // From one row to the next.
};

// Query head h reads key and value head h / (query heads / key heads).
struct Inputs {
  Tensor<const void> query;
  Tensor<const void> key;
  Tensor<const void> value;  // Its dim may differ from the key's.
  std::optional<Packing> packing;
  KeyRanges key_ranges;
  std::optional<Pages> pages;  // Of packing's key_offsets, only the differences then count.
};

// Query i of Sq stands at p = i + Sk - Sq among Sk keys, and sees key j when
// p - left <= j <= p + right. -1 is unbounded.
struct Window {
  int64_t left = -1;
  int64_t right = -1;
};

// A contiguous (sequences, heads) array, or one row that serves every sequence.
struct HeadValues {
  const float* data = nullptr;  // Null: absent.
  int64_t heads = 0;
  int64_t sequences = 1;
};

// What is dropped depends on the seed and the position alone, so every back end drops the same.
struct Dropout {
  float probability = 0;
  uint64_t seed = 0;
  const uint64_t* seed_offset = nullptr;  // Added to `seed` as the kernel runs, for CUDA graphs.
};

// Factors, by key head, that turn float8 inputs back into their values.
struct Descales {
  HeadValues query;
  HeadValues key;
  HeadValues value;
};

// A score is scaled, capped, biased by ALiBi and masked, in that order.
struct Options {
  std::optional<float> scale;  // By default 1 / sqrt(dim).
  bool causal = false;         // Sets window.right to 0.
  Window window;
  float softcap = 0;        // When positive, a score x becomes softcap * tanh(x / softcap).
  HeadValues alibi_slopes;  // Adds -slope * |p - j|.
  HeadValues sinks;         // One more score in each softmax, with a value of zero.
  Dropout dropout;
  Descales descales;
  bool deterministic = false;  // Gradients on a GPU repeat bit for bit, as all other results do.
};

// A row that sees no key gives zeros, and +infinity as its log-sum-exp.
struct Outputs {
  // The query's shape with the value's dim; the query's dtype, or bfloat16 for float8.
  Tensor<void> out;
  // Optional. Natural logarithms, as a contiguous (batch, heads, tokens) of the query's shape.
  float* log_sum_exp = nullptr;
  // Optional, and slow: for tests of dropout. A contiguous (sequences, heads, most queries, most
  // keys) in the dtype of `out`, with the dropped entries negated.
  void* probabilities = nullptr;
};

// Gives a call scratch memory on its GPU, aligned to 256 bytes, or null for a failure. The memory
// may hold anything, and work that is queued on the stream after the call returns may use it again.
struct Allocator {
  void* (*allocate)(void* context, size_t bytes) = nullptr;  // Null: cudaMallocAsync does it.
  void* context = nullptr;
};

struct Execution {
  int cuda_device = -1;    // -1 is the CPU.
  void* stream = nullptr;  // A cudaStream_t. The call is queued there, and does not wait.
  int threads = 0;         // On the CPU; 0 is every processor that the process may use.
  Backend backend = Backend::automatic;
  Allocator allocator;
};

// This and the next two functions return the back end that ran, and may be called from several
// threads at once.
Backend forward(const Inputs& inputs, const Outputs& outputs, const Options& options = {},
                const Execution& execution = {});

// Each tensor has the shape and dtype of the one that it is the gradient of. All but `out` are
// overwritten whole, with zeros for tokens that took no part.
struct Gradients {
  Tensor<const void> out;
  Tensor<void> query;
  Tensor<void> key;
  Tensor<void> value;
  float* sinks = nullptr;  // Optional. A contiguous (sequences, heads), even for shared sinks.
};

// Takes the arguments of a finished `forward` that wrote the log-sum-exp. Not for float8.
Backend backward(const Inputs& inputs, const Outputs& outputs, const Gradients& gradients,
                 const Options& options = {}, const Execution& execution = {});

// Keys and values kept from earlier calls. Lengths, rows and pages that are out of range are
// refused on the CPU and clamped on a GPU.
struct Cache {
  Tensor<void> key;  // (rows, capacity, heads, dim), or pages.
  Tensor<void> value;
  // The tokens that each sequence has, padding included, or one number for all. With neither, the
  // cache is full. No call advances them.
  const int32_t* lengths = nullptr;
  std::optional<int64_t> length;
  const int32_t* left_padding = nullptr;  // How many of each sequence's first tokens to ignore.
  const int32_t* rows = nullptr;          // Each sequence's row. By default sequence s has row s.
  std::optional<Pages> pages;             // Not with `rows`.
  int splits = 0;  // A hint: into how many parts to cut a sequence's keys. 0 chooses.
};

// Turns pair i of a token at position p by the angle whose cosine and sine are at (p, i).
struct Rotary {
  const void* cos = nullptr;  // Both are contiguous (positions, pairs).
  const void* sin = nullptr;
  DType dtype = DType::float32;  // Or the query's.
  int64_t positions = 0;
  int64_t pairs = 0;
  bool interleaved = true;  // Pair i is the dims (2i, 2i + 1); else (i, i + pairs).
};

// With `rotary`, new key t of a sequence turns at the position length + t. So does query t under a
// causal mask or a window; otherwise every query turns at the position `length`.
struct NewTokens {
  Tensor<const void> key;  // (batch, tokens, heads, dim)
  Tensor<const void> value;
  std::optional<Rotary> rotary;
};

// Stores any new tokens after each sequence's length, and attends to the cache with them. Not for
// float8 or dropout.
Backend forward_cached(const Tensor<const void>& query, const Cache& cache,
                       const std::optional<NewTokens>& new_tokens, const Outputs& outputs,
                       const Options& options = {}, const Execution& execution = {});

struct Gpu {
  std::string name;
  int compute_capability = 0;     // 90 for 9.0.
  std::vector<Backend> backends;  // Those that run on it, fastest first.
};

struct Hardware {
  std::string instruction_set;    // Of the CPU kernel, such as "AVX2". Empty: built without it.
  std::vector<Backend> backends;  // Those that run on the CPU, fastest first.
  std::vector<Gpu> gpus;          // By CUDA device number.
  std::string gpu_problem;        // Why a GPU that this machine has cannot be used; else empty.
};

Hardware hardware();

}  // namespace octavo::attention
