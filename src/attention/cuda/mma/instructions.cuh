// The instructions in which Turing differs from Ampere and all that came after it.
#pragma once

#include "attention/cuda/generation.h"
#include "attention/cuda/warp.cuh"

namespace octavo::attention::cuda::mma {

// 16 bytes on their way from global to shared memory. Turing has no cp.async, and holds them in
// registers from `start` to `finish`. Others may read them after await_copies and a barrier.
class ChunkCopy {
 public:
  // If the bytes are not `wanted`, this reads nothing and zeros arrive. `to` must be free already.
  template <Reuse Expected = Reuse::likely>
  OCTAVO_DEVICE void start(uint32_t to, const void* from, bool wanted) {
    if constexpr (is_turing) {
      held_ = {};
      asm volatile(
          "{ .reg .pred wanted; setp.ne.u32 wanted, %5, 0;"
          "  @wanted ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4]; }"
          : "+r"(held_.x), "+r"(held_.y), "+r"(held_.z), "+r"(held_.w)
          : "l"(from), "r"(uint32_t{wanted})
          : "memory");
    } else if constexpr (Expected == Reuse::never) {
      uint64_t policy;
      asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
      asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2, %3;" ::"r"(to),
                   "l"(from), "r"(wanted ? 16 : 0), "l"(policy)
                   : "memory");
    } else {
      asm volatile(
          "{ .reg .pred unwanted; setp.eq.u32 unwanted, %2, 0;"
          "  cp.async.cg.shared.global.L2::128B [%0], [%1], 16, unwanted; }" ::"r"(to),
          "l"(from), "r"(uint32_t{wanted})
          : "memory");
    }
  }

  OCTAVO_DEVICE void finish(uint32_t to) const {
    if constexpr (is_turing) {
      asm volatile("st.shared.v4.u32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(held_.x), "r"(held_.y),
                   "r"(held_.z), "r"(held_.w)
                   : "memory");
    }
  }

 private:
  uint4 held_;
};

OCTAVO_DEVICE void end_copy_group() {
  if constexpr (!is_turing) asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits for this thread's groups of copies, except for the last `Later`.
template <int Later>
OCTAVO_DEVICE void await_copies() {
  if constexpr (!is_turing) asm volatile("cp.async.wait_group %0;" ::"n"(Later) : "memory");
}

// Adds the product of 16 x 16 and 16 x 8 elements, held in four and two words, to four sums.
template <DType Type>
OCTAVO_DEVICE void multiply_add(float* sums, const uint32_t* left, const uint32_t* right) {
  static_assert(Type == DType::float16 || (Type == DType::bfloat16 && !is_turing));
#define OCTAVO_MMA(type)                                                 \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type             \
      ".f32"                                                             \
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])       \
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]))
  if constexpr (is_turing) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
          " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
          : "r"(left[2 * half]), "r"(left[2 * half + 1]), "r"(right[half]));
    }
  } else if constexpr (Type == DType::float16) {
    OCTAVO_MMA("f16");
  } else {
    OCTAVO_MMA("bf16");
  }
#undef OCTAVO_MMA
}

}  // namespace octavo::attention::cuda::mma
