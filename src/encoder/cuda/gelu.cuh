#pragma once

namespace octavo::encoder::cuda {

// The exact GELU, x Phi(x), to within 1e-6: max(x, 0) - |x| Phi(-|x|). The polynomial is a minimax
// fit to log2 Phi(-|x|), and falls for ever, so large values need no care.
// Each step is taken for all values before the next, or a lone warp would wait for every result.
template <int Count>
__device__ __forceinline__ void apply_gelu(float* values) {
  constexpr float terms[] = {-0.000478852661F, 0.0071269534F, -0.0519446953F,
                             -0.459848551F,    -1.1508638F,   -1.00002447F};
  float tails[Count];
#pragma unroll
  for (float& tail : tails) tail = terms[0];
#pragma unroll
  for (int term = 1; term < 6; ++term) {
#pragma unroll
    for (int i = 0; i < Count; ++i) tails[i] = fabsf(values[i]) * tails[i] + terms[term];
  }
#pragma unroll
  for (float& tail : tails) asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(tail));
#pragma unroll
  for (int i = 0; i < Count; ++i) values[i] = fmaxf(values[i], 0) - fabsf(values[i]) * tails[i];
}

}  // namespace octavo::encoder::cuda
