// Exact attention, softmax(scale * Q K^T) V, on the CPU or an NVIDIA GPU, over memory that the
// caller owns. Later releases may append members to these structs and values to these enums, so
// initialise members by name.
#pragma once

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
  hopper,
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

// Query head h reads key and value head h / (query heads / key heads).
struct Inputs {
  Tensor<const void> query;
  Tensor<const void> key;
  Tensor<const void> value;  // Its dim may differ from the key's.
  std::optional<Packing> packing;
  KeyRanges key_ranges;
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

struct Execution {
  int cuda_device = -1;    // -1 is the CPU.
  void* stream = nullptr;  // A cudaStream_t. The call is queued there, and does not wait.
  int threads = 0;         // On the CPU; 0 is every processor that the process may use.
  Backend backend = Backend::automatic;
};

// Returns the back end that ran. May be called from several threads at once.
Backend forward(const Inputs& inputs, const Outputs& outputs, const Options& options = {},
                const Execution& execution = {});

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
