// How finished gradients reach their tensors: from a warp's registers, or from float32 sums.
#pragma once

#include "attention/cuda/backward/scratch.cuh"
#include "attention/cuda/rows.cuh"

namespace octavo::attention::cuda {

OCTAVO_DEVICE uint32_t count_shares(const SumTicket& ticket) {
  uint32_t arrived;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
               : "=r"(arrived)
               : "l"(&ticket.arrived)
               : "memory");
  return arrived;
}

OCTAVO_DEVICE void announce_share(SumTicket& ticket) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(&ticket.arrived) : "memory");
}

// Any number of warps may run this, while other warps still add to the sums. Each takes the next
// tile of queries, waits until its sum is complete, and scales and rounds it, mostly out of the L2
// cache. A thread keeps about `Loads` times 16 bytes in flight.
template <DType Type, int Columns, int Loads>
OCTAVO_DEVICE void round_sums(const BackwardProblem& problem, const Scratch& scratch) {
  constexpr int lines = Columns / 32;  // Of 128 bytes, in a row. Eight lanes read one.
  constexpr int batches = Loads / lines;
  const int column = lane() % 8 * 4;
  const int64_t stride = problem.query_gradient.strides.token;
  const float scale = problem.forward.scale;
  while (true) {
    uint32_t slot = 0;
    if (lane() == 0) slot = atomicAdd(&scratch.counters->tickets, 1);
    slot = uniform(slot);
    if (slot >= scratch.slots) return;
    const SumTicket& ticket = scratch.tickets[slot];
    const int row = lane() / 8;
    int rows = uniform(ticket.rows);
    const float* from = scratch.sums + (ticket.first_row + row) * Columns + sum_column(row, column);
    uint16_t* to = static_cast<uint16_t*>(problem.query_gradient.data) + ticket.destination +
                   row * stride + column;
    const uint32_t expected = ticket.expected;
    while (__any_sync(all_lanes, count_shares(ticket) < expected)) __nanosleep(500);
#pragma unroll 1
    for (; rows > 0; rows -= 4 * batches, from += 4 * batches * Columns) {
      float4 sums[batches][lines];
#pragma unroll
      for (int batch = 0; batch < batches; ++batch) {
#pragma unroll
        for (int line = 0; line < lines; ++line) {
          const float* source = from + 4 * batch * Columns + 32 * line;
          sums[batch][line] =
              4 * batch + row < rows ? __ldcg(reinterpret_cast<const float4*>(source)) : float4{};
        }
      }
#pragma unroll
      for (int batch = 0; batch < batches; ++batch, to += 4 * stride) {
#pragma unroll
        for (int line = 0; line < lines; ++line) {
          const float4 sum = sums[batch][line];
          const uint2 words{pack<Type>(sum.x * scale, sum.y * scale),
                            pack<Type>(sum.z * scale, sum.w * scale)};
          if (4 * batch + row < rows && 32 * line + column < problem.forward.head_dim) {
            __stcs(reinterpret_cast<uint2*>(to + 32 * line), words);
          }
        }
      }
    }
  }
}

}  // namespace octavo::attention::cuda
