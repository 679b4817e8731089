#include "attention/cuda/hopper/kernel.cuh"

namespace octavo::attention::cuda::hopper {
namespace {

void map_tensors(Arguments& args, const Kernel& kernel) {
  const Problem& p = args.problem;
  args.query = map_tensor(p.query.data, p.head_dim, p.query.strides, kernel.query_box);
  args.out = map_tensor(p.out.data, p.value_dim, p.out.strides, kernel.out_box);
  const auto map_keys = [&](Operand<const void> operand, int dim, Box box) {
    // With no keys every load is out of bounds, but the map still needs an address.
    if (p.key_tokens == 0) operand = p.query;
    return map_tensor(operand.data, dim, operand.strides, box);
  };
  if (p.pages.entries == nullptr) {
    args.key = map_keys(p.key, p.head_dim, kernel.key_box);
    args.value = map_keys(p.value, p.value_dim, kernel.value_box);
    return;
  }
  const auto map_pages = [&](PageMaps& maps, Operand<const void> operand, int dim, Box box) {
    for (int size = 0; size < PageMaps::sizes; ++size) {
      box.rows = PageMaps::box_rows(size);
      const TensorMap map = map_keys(operand, dim, box);
      maps.axes[size] = map.axes;
      maps.stride_bytes = map.stride_bytes;
    }
  };
  map_pages(args.key_pages, p.key, p.head_dim, kernel.key_box);
  map_pages(args.value_pages, p.value, p.value_dim, kernel.value_box);
}

}  // namespace

void launch(const Kernel& kernel, const Problem& problem, const Target& target) {
  const Plan& plan = kernel.plan;
  const int resident = count_multiprocessors(target) * plan.blocks;
  Arguments args{.problem = problem,
                 .schedule = make_schedule(problem, plan.rows(), resident, target)};
  map_tensors(args, kernel);

  allow_shared_bytes(kernel.function, kernel.shared_bytes);
  void* parameters[] = {&args};
  check(cudaLaunchKernel(kernel.function, args.schedule.blocks, plan.threads(), parameters,
                         kernel.shared_bytes, target.stream),
        "launch the attention kernel");
}

}  // namespace octavo::attention::cuda::hopper
