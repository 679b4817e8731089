// The decode kernels that are built, and their launch.
#include "attention/cuda/decode/decode.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "attention/cuda/decode/kernel.cuh"
#include "attention/cuda/workspace.h"

namespace octavo::attention::cuda::decode {
namespace {

constexpr int driver_shared_bytes = 1024;  // For each block.
constexpr bool starts_early = generation == Backend::hopper;
constexpr int64_t max_members = 1 << 22;

// A stage has 32 KiB at every dim, and three fit the 99 KiB that a block can have on Ada. Turing
// cannot fill one stage while it reads another, and at dim 256 has room for two warps' results.
template <DType Type, int Dim>
struct Instance {
  static constexpr Plan plan{.dtype = Type,
                             .dim = Dim,
                             .keys = 8192 / Dim,
                             .stages = is_turing ? 1 : 3,
                             .warps = is_turing && Dim > 128 ? 2 : 4};
};

struct Kernel {
  const void* function;
  Plan plan;
};

template <class Instance>
Kernel kernel_for() {
  return {reinterpret_cast<const void*>(attend_few<Instance>), Instance::plan};
}

template <DType Type>
Kernel choose_kernel(int dim) {
  if (dim <= 64) return kernel_for<Instance<Type, 64>>();
  if (dim <= 128) return kernel_for<Instance<Type, 128>>();
  return kernel_for<Instance<Type, max_head_dim>>();
}

int attribute(cudaDeviceAttr which, const Target& target) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, target.device), "read the GPU's properties");
  return value;
}

int64_t count_members(const Problem& problem, int block_rows) {
  return problem.key_heads * ((count_rows(problem) - 1) / block_rows + 1);
}

// Few sequences are cut into many parts, and one block has to merge them all. Smaller blocks make
// the parts fewer and smaller, but read the same keys from the L2 cache. Measured on an H100.
int choose_block_rows(const Problem& problem) {
  const auto pieces = [&](int rows) { return problem.sequences * count_members(problem, rows); };
  const int most = problem.splits == 1 || pieces(max_rows) >= 64 ? max_rows
                   : pieces(max_rows / 2) >= 8                   ? max_rows / 2
                                                                 : warp_rows;
  return static_cast<int>(std::min<int64_t>(count_rows(problem), most));
}

// On a multiprocessor. One block keeps memory busy, and leaves the fewest parts to merge. A second
// pays when the first often changes sequences, has more arithmetic than loads, or waits for each.
int count_resident_blocks(const Arguments& args, const Plan& plan, const Target& target) {
  const int64_t pieces = int64_t{args.problem.sequences} * args.members;
  const bool pays = is_turing || pieces > 2 * count_multiprocessors(target) ||
                    count_rows(args.problem) > std::min(args.rows, max_rows / 2);
  const bool fits = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, target) >=
                    2 * (plan.shared_bytes() + static_shared_bytes + driver_shared_bytes);
  return pays && fits ? 2 : 1;
}

// As many as `blocks` can form, or a few less if sequences of equal lengths then need fewer cuts.
int count_teams(const Arguments& args, int blocks) {
  const int most = std::max(std::min(blocks, counter_set_size) / args.members, 1);
  const int sequences = std::max(args.problem.sequences, 1);
  for (int teams = most; teams > most * 7 / 8; --teams) {
    if (teams % sequences == 0 || sequences % teams == 0) return teams;
  }
  return most;
}

void provide_for_splits(Arguments& args, const Plan& plan, const Target& target) {
  const size_t blocks = args.teams * args.members;
  const size_t floats = 2 * blocks * args.rows * plan.partial_floats();
  args.partials = static_cast<float*>(target.workspace->take(floats * sizeof(float)));
  args.counters = borrow_counter_set(target);
  if (args.counters == nullptr) {
    args.counters = static_cast<uint32_t*>(target.workspace->take(blocks * sizeof(uint32_t)));
    check(cudaMemsetAsync(args.counters, 0, blocks * sizeof(uint32_t), target.stream),
          "clear the workspace");
  }
}

void launch(const Kernel& kernel, Arguments& args, const Target& target) {
  const int shared_bytes = kernel.plan.shared_bytes();
  allow_shared_bytes(kernel.function, shared_bytes);
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{.gridDim = dim3(args.teams * args.members),
                                  .blockDim = dim3(kernel.plan.threads()),
                                  .dynamicSmemBytes = static_cast<size_t>(shared_bytes),
                                  .stream = target.stream,
                                  .attrs = &early,
                                  .numAttrs = starts_early ? 1U : 0U};
  void* parameters[] = {&args};
  check(cudaLaunchKernelExC(&config, kernel.function, parameters), "launch the decode kernel");
}

}  // namespace

template <Backend Generation>
void attend(const Problem& problem, const Append& append, const Target& target) {
  const int dim = std::max(problem.head_dim, problem.value_dim);
  const Kernel kernel = problem.dtype == DType::float16 ? choose_kernel<DType::float16>(dim)
                                                        : choose_kernel<other_dtype>(dim);
  const int rows = std::min(choose_block_rows(problem), kernel.plan.rows());
  const int64_t members = count_members(problem, rows);
  if (members > max_members) {
    throw std::runtime_error("one sequence can have at most 2^22 tiles of queries, over all heads");
  }
  Arguments args{.problem = problem,
                 .append = append,
                 .sharing = Divisor(problem.heads / problem.key_heads),
                 .page_size = Divisor(std::max(problem.pages.page_size, 1)),
                 .members = static_cast<int>(members),
                 .rows = rows};
  args.row_bits = std::bit_width<unsigned>((args.rows - 1) / warp_rows);
  const int resident = count_resident_blocks(args, kernel.plan, target);
  args.teams = count_teams(args, resident * count_multiprocessors(target));
  if (starts_early) args.prefetch_keys = 2 * kernel.plan.keys / resident;
  if (args.teams > 1 && problem.splits != 1) provide_for_splits(args, kernel.plan, target);
  launch(kernel, args, target);
}

template void attend<generation>(const Problem&, const Append&, const Target&);

}  // namespace octavo::attention::cuda::decode
