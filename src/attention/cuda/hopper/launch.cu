#include <algorithm>
#include <stdexcept>

#include "attention/cuda/hopper/kernel.cuh"

#ifndef TUNE
#define TUNE(name, value) value
#endif

namespace octavo::attention::cuda::hopper {
namespace {

constexpr int64_t max_items = 1 << 30;

// The bytes of keys and values that a group of heads may hold, of the L2 cache's 50 MiB.
constexpr int grouped_bytes = 8 << 20;

// Whether items 2i and 2i + 1 always see the same keys of the same head.
bool pairs_share_keys(const Problem& problem, const Plan& plan) {
  const int items_of_key_head =
      divide_up(problem.query_tokens, plan.rows()) * (problem.heads / problem.key_heads);
  return !plan.float8() && problem.query_offsets == nullptr && problem.window_left == unbounded &&
         problem.window_right == unbounded && items_of_key_head % 2 == 0;
}

void map_tensors(Arguments& args, const Kernel& kernel) {
  const Problem& p = args.problem;
  args.query = map_tensor(p.query.data, p.head_dim, p.query.strides, kernel.query_box);
  args.out = map_tensor(p.out.data, p.value_dim, p.out.strides, kernel.out_box);
  const auto map_keys = [&](Operand<const void> operand, int dim, Box box) {
    // With no keys every load is out of bounds, but the map still needs an address.
    if (p.key_tokens == 0) operand = p.query;
    box.rows /= args.cluster_blocks;
    return map_tensor(operand.data, dim, operand.strides, box);
  };
  args.key = map_keys(p.key, p.head_dim, kernel.key_box);
  args.value = map_keys(p.value, p.value_dim, kernel.value_box);
}

}  // namespace

void launch(const Kernel& kernel, const Problem& problem, const Target& target) {
  const Plan& plan = kernel.plan;
  const int64_t items = count_items(problem, plan.rows());
  if (items > max_items) {
    throw std::runtime_error("one call can have at most 2^30 tiles of queries, over all heads");
  }
  Arguments args{.problem = problem};
  args.cluster_blocks = TUNE(cluster, 0) && pairs_share_keys(problem, plan) ? 2 : 1;
  const int clusters = count_multiprocessors(target) / args.cluster_blocks;
  const int blocks = std::clamp<int>(items, 1, clusters * args.cluster_blocks);
  const int key_bytes = (problem.head_dim + problem.value_dim) * element_bytes(problem.dtype);
  args.schedule.items = static_cast<int>(items);
  if (problem.window_right != unbounded) {
    args.schedule.grouped_keys = TUNE(bytes, grouped_bytes) / key_bytes;
    args.schedule.closing_keys = std::min<int64_t>(32 << 20, int64_t{problem.max_keys} << 13) / key_bytes;
  }
  args.items_in_hand = problem.max_keys > 2048 ? 2 : TUNE(hand, 3);
  args.prefetch = TUNE(x, 1);
  if (items > blocks && args.cluster_blocks == 1 && TUNE(dynamic, 1)) {
    args.schedule.counter = borrow_counter(target);
  }
  map_tensors(args, kernel);

  check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             kernel.shared_bytes),
        "load the attention kernel");
  cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {static_cast<unsigned>(args.cluster_blocks), 1, 1};
  const cudaLaunchConfig_t config{.gridDim = dim3(blocks),
                                  .blockDim = dim3(plan.threads()),
                                  .dynamicSmemBytes = static_cast<size_t>(kernel.shared_bytes),
                                  .stream = target.stream,
                                  .attrs = &cluster,
                                  .numAttrs = args.cluster_blocks > 1 ? 1U : 0U};
  void* parameters[] = {&args};
  check(cudaLaunchKernelExC(&config, kernel.function, parameters), "launch the attention kernel");
}

}  // namespace octavo::attention::cuda::hopper
