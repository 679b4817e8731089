// The decode kernel. It is bound by memory, so it uses a warp's products, which every generation of
// tensor cores has, and spends its shared memory on loads in flight.
#pragma once

#include "attention/cuda/decode/accumulator.cuh"
#include "attention/cuda/decode/loader.cuh"
#include "attention/cuda/decode/merge.cuh"
#include "attention/cuda/decode/share.cuh"

namespace octavo::attention::cuda::decode {

// Leaves each warp's partial result in `memory`. Before that, the memory is a ring of stages, whose
// last holds the queries until the ring needs it.
template <Plan P>
OCTAVO_DEVICE void attend_piece(const Rows& rows, uint8_t* memory) {
  constexpr int last_stage = (P.stages - 1) * P.stage_bytes();
  constexpr int warp_floats = warp_rows * P.partial_floats();
  constexpr int ahead = P.stages - 1;  // Tiles in flight during the arithmetic.
  static_assert(P.rows() * P.row_bytes() <= P.stage_bytes());
  const Arguments& args = rows.args;
  const Range keys = rows.piece.keys;
  const uint32_t ring = shared_address(memory);

  Loader<P> loader(args, rows.piece, rows.member.key_head);
  const bool turns = args.append.cos != nullptr;
#pragma unroll 1
  for (int stage = 0; stage < ahead; ++stage) {
    loader.load_next(ring + stage * P.stage_bytes());
    if (stage == 0 && !turns) copy_queries<P>(rows, ring + last_stage);
    mma::end_copy_group();
  }
  if (ahead == 0 && !turns) copy_queries<P>(rows, ring + last_stage);
  if (turns) [[unlikely]]
    turn_queries<P>(rows, memory + last_stage);

  const int warp = uniform<int>(threadIdx.x / warp_threads);
  const int first_row = (warp & ((1 << args.row_bits) - 1)) * warp_rows;
  const int first_key = (warp >> args.row_bits) * step_keys;
  const int key_stride = P.warps * step_keys >> args.row_bits;
  const bool has_rows = first_row < rows.count();
  Accumulator<P> accumulator(rows, first_row);
  mma::await_copies<ahead - 1>();
  __syncthreads();
  if (has_rows) accumulator.read_queries(ring + last_stage + first_row * P.row_bytes());

  uint32_t free_stage = last_stage;
#pragma unroll 1
  for (int tile = keys.begin; tile < keys.end; tile += P.keys) {
    mma::await_copies<ahead - 1>();
    __syncthreads();
    if (tile + P.stages * P.keys >= keys.end) let_next_kernel_start();
    loader.load_next(ring + free_stage);
    mma::end_copy_group();
    if (ahead == 0) __syncthreads();
    free_stage = free_stage == last_stage ? 0 : free_stage + P.stage_bytes();
    const int count = has_rows ? min(keys.end - tile, P.keys) : 0;
#pragma unroll 1
    for (int key = first_key; key < count; key += key_stride) {
      const uint32_t address = ring + free_stage + key * P.row_bytes();
      accumulator.add(address, address + P.tile_bytes(), tile + key);
    }
  }
  __syncthreads();
  accumulator.write(reinterpret_cast<float*>(memory) + warp * warp_floats,
                    rows.count() - first_row);
  __syncthreads();
}

// While the kernel before this one ends, memory is idle. The lengths may yet change, but a wrong
// guess costs only time.
template <Plan P>
OCTAVO_DEVICE void warm_up(const Arguments& args, const Member& member) {
  if (args.prefetch_keys == 0) return;
  Share share = Share::of_team<P.warps>(args, member.team);
  if (Piece piece; share.take(args.problem, piece)) prefetch_piece<P>(args, piece, member.key_head);
  __syncthreads();
}

// Each warp keeps this in shared memory while it works, because at dim 256 it needs every register.
struct Progress {
  Member member;
  Share share;
  Piece piece;
};

inline constexpr int static_shared_bytes = 1024;  // At most.

// The plan comes inside a type, because nvcc cannot launch a template over a struct's value.
template <class Instance>
__global__ void __launch_bounds__(Instance::plan.threads(), 1)
    attend_few(const __grid_constant__ Arguments args) {
  constexpr Plan P = Instance::plan;
  extern __shared__ __align__(128) uint8_t stages[];
  static_assert(P.shared_bytes() + static_shared_bytes <= most_shared_bytes);
  __shared__ Progress kept[P.warps];
  Progress progress{Member(args)};
  warm_up<P>(args, progress.member);
#pragma unroll 1
  for (int started = 0;; started = 1) {
    // What the compiler hoists out of this loop then comes before the wait.
    asm volatile("" : "+r"(started));
    if (started == 0) {
      await_earlier_kernels();
      progress.share = Share::of_team<P.warps>(args, progress.member.team);
    }
    if (!progress.share.take(args.problem, progress.piece)) break;
    if (Rows{args, progress.member, progress.piece}.count() <= 0) continue;
    Progress& own = kept[threadIdx.x / warp_threads];
    __syncwarp();
    if (lane() == 0) own = progress;
    __syncwarp();
    const Rows rows{args, own.member, own.piece};
    append_piece<P>(args, own.piece, own.member.key_head);
    attend_piece<P>(rows, stages);
    finish_piece<P>(rows, reinterpret_cast<const float*>(stages));
    progress = own;
  }
  clear_unpacked_rows(args.problem, blockIdx.x * P.threads() + threadIdx.x,
                      gridDim.x * P.threads());
}

}  // namespace octavo::attention::cuda::decode
