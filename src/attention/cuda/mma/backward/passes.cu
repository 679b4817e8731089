#include "attention/cuda/mma/backward/passes.cuh"

#include "attention/cuda/workspace.h"

namespace octavo::attention::cuda::mma::backward {
namespace {

constexpr int block_threads = 256;
constexpr int block_warps = block_threads / warp_threads;

// A thread for each item. One takes hundreds of dependent instructions, for which a whole block of
// the main kernel would have to wait.
__global__ void describe_items(GradientWork* works, const __grid_constant__ Problem problem,
                               const __grid_constant__ Scratch scratch,
                               const __grid_constant__ GradientSchedule schedule) {
  const int item = blockIdx.x * block_threads + threadIdx.x;
  if (item >= schedule.items) return;
  const GradientScheduler<true> scheduler(problem, scratch, schedule, schedule.tiles.rows,
                                          scratch.query_tiles.rows);
  GradientWork work{};
  if (*schedule.counter < max_gradient_items) scheduler.describe(work, item);
  works[item] = work;
}

// A block for each slot, the last first: the L2 cache still has those. A thread takes 8 columns at
// a time, and a warp 8 rows of 32.
template <DType Type>
__global__ void round_interleaved(const __grid_constant__ BackwardProblem gradients,
                                  const __grid_constant__ Scratch scratch, int sum_columns) {
  if (scratch.counters->tickets >= max_gradient_items) return;
  const SumTicket ticket = scratch.tickets[gridDim.x - 1 - blockIdx.x];
  uint16_t* first = static_cast<uint16_t*>(gradients.query_gradient.data) + ticket.destination;
  const float scale = gradients.forward.scale;
  const int dim = gradients.forward.head_dim;
  const int across = divide_up(dim, 32);
  for (int i = threadIdx.x / warp_threads; i < divide_up(ticket.rows, 8) * across;
       i += block_warps) {
    const int row = i / across * 8 + lane() / 4;
    const int column = i % across * 32 + lane() % 4 * 8;
    if (row >= ticket.rows || column >= dim) continue;
    const float* sums = scratch.sums + interleaved_sum(ticket.first_row + row, column, sum_columns);
    const float4 even = __ldcs(reinterpret_cast<const float4*>(sums));
    const float4 odd = __ldcs(reinterpret_cast<const float4*>(sums + interleaved_sum(0, 1, 0)));
    const auto word = [&](float low, float high) { return pack<Type>(low * scale, high * scale); };
    *reinterpret_cast<uint4*>(first + row * gradients.query_gradient.strides.token + column) = {
        word(even.x, odd.x), word(even.y, odd.y), word(even.z, odd.z), word(even.w, odd.w)};
  }
}

}  // namespace

const GradientWork* list_items(const Problem& problem, const Scratch& scratch,
                               const GradientSchedule& schedule, const Target& target) {
  auto* works =
      static_cast<GradientWork*>(target.workspace->take(schedule.items * sizeof(GradientWork)));
  describe_items<<<divide_up(schedule.items, block_threads), block_threads, 0, target.stream>>>(
      works, problem, scratch, schedule);
  check(cudaGetLastError(), "launch the kernel that lists the gradients' work");
  return works;
}

void round_interleaved_sums(const BackwardProblem& gradients, const Scratch& scratch,
                            int sum_columns, const Target& target) {
  const auto kernel = gradients.forward.dtype == DType::float16
                          ? round_interleaved<DType::float16>
                          : round_interleaved<DType::bfloat16>;
  kernel<<<scratch.slots, block_threads, 0, target.stream>>>(gradients, scratch, sum_columns);
  check(cudaGetLastError(), "launch the kernel that rounds the queries' gradient");
}

}  // namespace octavo::attention::cuda::mma::backward
