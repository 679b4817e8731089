// The forward kernel and its launch.
#pragma once

#include "attention/cuda/hopper/consumer.cuh"
#include "attention/cuda/hopper/producer.cuh"
#include "attention/cuda/runtime.h"

namespace octavo::attention::cuda::hopper {

// The plan comes inside a type, because nvcc cannot launch a template over a struct's value.
template <class Instance>
__global__ void __launch_bounds__(Instance::plan.threads(), Instance::plan.blocks)
    attend(const __grid_constant__ Arguments args) {
  constexpr Plan P = Instance::plan;
  extern __shared__ __align__(1024) uint8_t memory[];
  static_assert((sizeof(Shared<P>) + 1024) * P.blocks <= 228 * 1024);
  auto& shared = *reinterpret_cast<Shared<P>*>(memory);
  if (threadIdx.x == 0) shared.init();
  publish_barriers();

  const int warp = uniform<int>(threadIdx.x / warp_threads);
  if (warp < group_warps) {
    shrink_registers<P.producer_registers()>();
    produce(args, shared, warp);
  } else {
    grow_registers<P.consumer_registers()>();
    constexpr int consumers = P.groups * group_threads;
    clear_unpacked_rows(args.problem, blockIdx.x * consumers + threadIdx.x - group_threads,
                        gridDim.x * consumers);
    Consumer<P>(args, shared, warp - group_warps).run();
  }
}

// What the launch needs to know of one instance of the kernel.
struct Kernel {
  const void* function;
  Plan plan;
  int shared_bytes;
  Box query_box;
  Box key_box;
  Box value_box;
  Box out_box;
};

template <class Instance>
Kernel kernel_for() {
  using S = Shared<Instance::plan>;
  return {reinterpret_cast<const void*>(attend<Instance>),
          Instance::plan,
          sizeof(S),
          S::QueryTile::box(),
          S::KeyTile::box(),
          S::ValueTile::box(),
          S::OutTile::box()};
}

void launch(const Kernel& kernel, const Problem& problem, const Target& target);

}  // namespace octavo::attention::cuda::hopper
