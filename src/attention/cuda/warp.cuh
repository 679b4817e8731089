// Instructions that every generation of GPU has, and the layout of a warp's accumulators.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <limits>

#include "attention/problem.h"

#define OCTAVO_DEVICE __device__ __forceinline__

namespace octavo::attention::cuda {

inline constexpr int warp_threads = 32;
inline constexpr int warp_rows = 16;
inline constexpr uint32_t all_lanes = 0xffffffff;
inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float log2_e = 1.4426950408889634F;
inline constexpr float ln_2 = 0.6931471805599453F;

OCTAVO_HOST_DEVICE constexpr int element_bytes(DType dtype) {
  return dtype == DType::float8_e4m3 ? 1 : 2;
}

OCTAVO_HOST_DEVICE constexpr int divide_up(int count, int size) {
  return (count + size - 1) / size;
}

OCTAVO_DEVICE int lane() { return threadIdx.x % warp_threads; }

// Tells the compiler that all lanes hold the same value, which frees it to use uniform registers.
template <class Value>
OCTAVO_DEVICE Value uniform(Value value) {
  return __shfl_sync(all_lanes, value, 0);
}

// A thread's share of 16 rows of a product, as the tensor cores deal it out: two rows, 8 apart, and
// in every 8 columns two neighbours. Four consecutive lanes, a quad, hold the same rows.
template <int Columns>
struct Fragment {
  static constexpr int size = Columns / 2;
  float values[size];

  static OCTAVO_DEVICE constexpr int half_of(int index) { return index / 2 % 2; }
  // Counted from first_column().
  static OCTAVO_DEVICE constexpr int column_of(int index) { return index / 4 * 8 + index % 2; }

  OCTAVO_DEVICE float& operator[](int index) { return values[index]; }
  OCTAVO_DEVICE float operator[](int index) const { return values[index]; }

  OCTAVO_DEVICE void scale_rows(const float (&factors)[2]) {
#pragma unroll
    for (int i = 0; i < size; ++i) values[i] *= factors[half_of(i)];
  }
};

OCTAVO_DEVICE int row_of_half(int half) { return lane() / 4 + 8 * half; }
OCTAVO_DEVICE int first_column() { return lane() % 4 * 2; }

// A thread's share of 16 rows of a product's left operand. Four words are 32 bytes of each row.
template <DType Type, int Columns>
struct PackedFragment {
  static constexpr int size = Columns * element_bytes(Type) / 8;
  uint32_t words[size];
};

OCTAVO_DEVICE float quad_max(float value) {
  value = fmaxf(value, __shfl_xor_sync(all_lanes, value, 1));
  return fmaxf(value, __shfl_xor_sync(all_lanes, value, 2));
}

OCTAVO_DEVICE float quad_sum(float value) {
  value += __shfl_xor_sync(all_lanes, value, 1);
  return value + __shfl_xor_sync(all_lanes, value, 2);
}

OCTAVO_DEVICE float fast_exp2(float value) {
  asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

OCTAVO_DEVICE float fast_reciprocal(float value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

OCTAVO_DEVICE float fast_tanh(float value) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(value));
  return value;
}

// Rounds two values into a word.
template <DType Type>
OCTAVO_DEVICE uint32_t pack(float first, float second) {
  static_assert(Type == DType::float16 || Type == DType::bfloat16);
  uint32_t word;
#if __CUDA_ARCH__ >= 800
  if constexpr (Type == DType::float16) {
    asm volatile("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(first), "f"(second));
  } else {
    asm volatile("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(first), "f"(second));
  }
#else
  if constexpr (Type == DType::float16) {
    asm volatile(
        "{ .reg .b16 low, high; cvt.rn.f16.f32 low, %1; cvt.rn.f16.f32 high, %2;"
        "  mov.b32 %0, {low, high}; }"
        : "=r"(word)
        : "f"(first), "f"(second));
  } else {  // For the kernels that serve every GPU from Turing's PTX. Ties go to even.
    const auto round = [](float value) {
      const uint32_t bits = __float_as_uint(value);
      return isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    };
    word = round(first) | round(second) << 16;
  }
#endif
  return word;
}

// The inverse of pack.
template <DType Type>
OCTAVO_DEVICE float2 unpack_pair(uint32_t word) {
  float2 pair{__uint_as_float(word << 16), __uint_as_float(word & 0xffff0000)};
  if constexpr (Type == DType::float16) {
    asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2;"
        "  cvt.f32.f16 %0, low; cvt.f32.f16 %1, high; }"
        : "=f"(pair.x), "=f"(pair.y)
        : "r"(word));
  }
  return pair;
}

// Values past float8's range, and infinity, become its largest.
OCTAVO_DEVICE uint32_t pack_float8(float first, float second, float third, float fourth) {
  uint32_t word;
  asm volatile(
      "{ .reg .b16 low, high;"
      "  cvt.rn.satfinite.e4m3x2.f32 low, %2, %1;"
      "  cvt.rn.satfinite.e4m3x2.f32 high, %4, %3;"
      "  mov.b32 %0, {low, high}; }"
      : "=r"(word)
      : "f"(first), "f"(second), "f"(third), "f"(fourth));
  return word;
}

// Two float16s, with negative values made zero.
OCTAVO_DEVICE uint32_t pack_nonnegative(float first, float second) {
  uint32_t word;
  asm volatile("cvt.rn.relu.f16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(first), "f"(second));
  return word;
}

// From two pairs of float16s.
OCTAVO_DEVICE uint32_t narrow_to_float8(uint32_t first, uint32_t second) {
  uint32_t word;
  asm volatile(
      "{ .reg .b16 low, high;"
      "  cvt.rn.satfinite.e4m3x2.f16x2 low, %1;"
      "  cvt.rn.satfinite.e4m3x2.f16x2 high, %2;"
      "  mov.b32 %0, {low, high}; }"
      : "=r"(word)
      : "r"(first), "r"(second));
  return word;
}

// Makes a product's result the left operand of the next. In float8 a thread keeps the columns that
// it has, so every 16 come in the order 0 1 8 9, 2 3 10 11, 4 5 12 13, 6 7 14 15.
// This packs the word that value `last` completes, if there is one.
template <DType Type, int Columns>
OCTAVO_DEVICE void pack_up_to(PackedFragment<Type, Columns>& packed,
                              const Fragment<Columns>& values, int last) {
  if (last % 2 == 0) return;
  if constexpr (Type != DType::float8_e4m3) {
    packed.words[last / 2] = pack<Type>(values[last - 1], values[last]);
  } else if (last % 8 >= 4) {
    packed.words[last / 8 * 2 + values.half_of(last)] =
        pack_float8(values[last - 5], values[last - 4], values[last - 1], values[last]);
  }
}

// From Hopper on, a kernel may start while the one before it ends, which hides the launch's
// latency. Until await_earlier_kernels returns it writes no global memory, and trusts nothing that
// it reads.
OCTAVO_DEVICE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

OCTAVO_DEVICE void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// What is never read again leaves the L2 cache first, and so makes room for the rest.
enum class Reuse { never, likely };

OCTAVO_DEVICE uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// Reads four matrices of 8 rows by 16 bytes. Each lane names one row.
OCTAVO_DEVICE void load_matrices(uint32_t* words, uint32_t row_address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(row_address)
               : "memory");
}

// The same, with each matrix's 16-bit elements transposed.
OCTAVO_DEVICE void load_matrices_transposed(uint32_t (&words)[4], uint32_t row_address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(row_address)
               : "memory");
}

}  // namespace octavo::attention::cuda
