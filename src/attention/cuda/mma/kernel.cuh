// The forward kernel for GPUs without wgmma. Every warp both loads and computes. Keys and values
// have one buffer each, which fills while the other is read:
//
//   start to load V[j];       scores = Q K[j]^T;                            barrier;
//   start to load K[j - 1];   weights = softmax(scores);   out += weights V[j];   barrier.
//
// The barriers keep a block's warps in step, so it is another block's products that hide a softmax.
#pragma once

#include "attention/cuda/mma/copy.cuh"
#include "attention/cuda/mma/plan.cuh"
#include "attention/cuda/mma/products.cuh"
#include "attention/cuda/output.cuh"

namespace octavo::attention::cuda::mma {

template <Plan P>
class Attender {
 public:
  OCTAVO_DEVICE Attender(const Arguments& args, Shared<P>& shared)
      : args_(args),
        shared_(shared),
        warp_row_(uniform<int>(threadIdx.x / warp_threads) * P.rows_of_warp()) {}

  // An item's first loads are in flight while the one before is written and the next is found.
  OCTAVO_DEVICE void run() {
    Scheduler<P.rows(), P.rows(), P.keys> scheduler(args_.problem, args_.schedule);
    if (warp_row_ == 0) scheduler.next(shared_.works[0]);
    __syncthreads();
    const Work* before = nullptr;
#pragma unroll 1
    for (int slot = 0;;) {
      const Work& work = shared_.works[slot];
      const bool present = uniform(work.tiles) > 0;
      if (present) start_item(work);
      if (before != nullptr) write_output(*before);
      if (!present) return;
      slot = (slot + 1) % 3;
      if (warp_row_ == 0) scheduler.next(shared_.works[slot]);
      attend(work);
      before = &work;
    }
  }

 private:
  using KeyTile = Shared<P>::KeyTile;

  OCTAVO_DEVICE void start_item(const Work& work) {
    const Problem& problem = args_.problem;
    const Sequence& sequence = work.sequence;
    TileCopy<typename Shared<P>::QueryTile, P.threads()> copy;
    copy.start(
        shared_.queries,
        row_at(problem.query, sequence.batch, sequence.first_query + work.first_row, work.head),
        problem.query.strides.token, sequence.queries - work.first_row, problem.head_dim);
    copy.finish(shared_.queries);
    start_tile(shared_.keys, problem.key, problem.head_dim, work, last_tile(work));
  }

  static OCTAVO_DEVICE int last_tile(const Work& work) {
    return work.keys.begin + (work.tiles - 1) * P.keys;
  }

  // What lies past the item's keys may be anything, and is never read.
  OCTAVO_DEVICE void start_tile(KeyTile& tile, const Operand<const void>& tensor, int dim,
                                const Work& work, int first_key) {
    const Problem& problem = args_.problem;
    const int first_token = work.sequence.first_key + first_key;
    const int rows = work.keys.end - first_key;
    if (problem.pages.entries == nullptr || rows <= 0) [[likely]] {
      copy_.start(tile, row_at(tensor, work.key_batch, first_token, work.key_head),
                  tensor.strides.token, rows, dim);
      return;
    }
    const auto paged_row = [&](int row) {
      const int token = first_token + row;
      return row_at(tensor, page_at(problem, work.sequence_index, args_.page_size.quotient(token)),
                    args_.page_size.remainder(token), work.key_head);
    };
    copy_.gather(tile, paged_row, rows, dim);
  }

  OCTAVO_DEVICE void await_tile(KeyTile& tile) {
    copy_.finish(tile);
    end_copy_group();
    await_copies<0>();
    __syncthreads();
  }

  // From the last tile of keys to the first.
  OCTAVO_DEVICE void attend(const Work& work) {
    const Problem& problem = args_.problem;
    const WarpRows rows = rows_of(work, 0);
    const int last_row = min(rows.first + P.rows_of_warp(), work.sequence.queries) - 1;
    const Range seen = rows.first <= last_row
                           ? visible_keys(problem, work.sequence, rows.first, last_row)
                           : Range{0, 0};
    const Range plain = rows.plain_keys(P.rows_of_warp());
#pragma unroll
    for (int band = 0; band < P.bands; ++band) {
      softmax_[band].start(rows.log2_factor());
      out_[band] = {};
    }
#pragma unroll 1
    for (int first_key = uniform(last_tile(work));; first_key -= P.keys) {
      const bool sees = first_key < seen.end && first_key + P.keys > seen.begin;
      await_tile(shared_.keys);
      start_tile(shared_.values, problem.value, problem.value_dim, work, first_key);
      Fragment<P.keys> scores[P.bands] = {};
      if (sees) multiply_transposed(scores, shared_.queries, warp_row_, shared_.keys);

      await_tile(shared_.values);
      const bool more = first_key > work.keys.begin;
      if (more) start_tile(shared_.keys, problem.key, problem.head_dim, work, first_key - P.keys);
      if (sees) {
        const bool is_plain = first_key >= plain.begin && first_key + P.keys <= plain.end;
        const bool is_first = first_key + P.keys >= seen.end;
        PackedFragment<P.dtype, P.keys> weights[P.bands];
#pragma unroll
        for (int band = 0; band < P.bands; ++band) {
          if (is_first || !is_plain || !softmax_[band].try_add(scores[band], weights[band], [] {}))
              [[unlikely]] {
            weigh_carefully(scores[band], weights[band], work, band, first_key, is_plain);
          }
        }
        multiply(out_, weights, shared_.values);
      }
      if (!more) return;
    }
  }

  OCTAVO_DEVICE void weigh_carefully(Fragment<P.keys>& scores,
                                     PackedFragment<P.dtype, P.keys>& weights, const Work& work,
                                     int band, int first_key, bool is_plain) {
    const WarpRows rows = rows_of(work, band);
    if (!is_plain) {
      modify_scores(scores, rows, first_key);
      mask_scores(scores, rows, first_key);
    }
    float rescale[2];
    softmax_[band].add(scores, weights, rescale);
    drop_weights(weights, rows, first_key);
    out_[band].scale_rows(rescale);
  }

  OCTAVO_DEVICE void write_output(const Work& work) {
    const Problem& problem = args_.problem;
    const Sequence& sequence = work.sequence;
#pragma unroll
    for (int band = 0; band < P.bands; ++band) {
      const WarpRows rows = rows_of(work, band);
      float factors[2];
      finish_rows(factors, softmax_[band], {softmax_[band].sum(0), softmax_[band].sum(1)}, rows);
      out_[band].scale_rows(factors);
      write_rows<P.dtype>(
          row_at(problem.out, sequence.batch, sequence.first_query + rows.first, work.head),
          problem.out.strides.token, sequence.queries - rows.first, problem.value_dim, out_[band],
          1);
    }
  }

  OCTAVO_DEVICE WarpRows rows_of(const Work& work, int band) const {
    return {args_.problem, work, work.first_row + warp_row_ + band * warp_rows};
  }

  const Arguments& args_;
  Shared<P>& shared_;
  const int warp_row_;  // The warp's first, among the block's.
  TileCopy<KeyTile, P.threads()> copy_;
  Fragment<P.dim> out_[P.bands];
  OnlineSoftmax<P.dtype, P.keys> softmax_[P.bands];
};

// The plan comes inside a type, because nvcc cannot launch a template over a struct's value.
template <class Instance>
__global__ void __launch_bounds__(Instance::plan.threads(), Instance::plan.blocks)
    attend(const __grid_constant__ Arguments args) {
  constexpr Plan P = Instance::plan;
  extern __shared__ __align__(128) uint8_t memory[];
  static_assert(sizeof(Shared<P>) <= most_shared_bytes);
  clear_unpacked_rows(args.problem, blockIdx.x * P.threads() + threadIdx.x,
                      gridDim.x * P.threads());
  Attender<P>(args, *reinterpret_cast<Shared<P>*>(memory)).run();
}

template <class Instance>
void launch(const Problem& problem, const Target& target) {
  constexpr Plan P = Instance::plan;
  const auto function = reinterpret_cast<const void*>(attend<Instance>);
  allow_shared_bytes(function, sizeof(Shared<P>));
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, P.threads(),
                                                      sizeof(Shared<P>)),
        "load the attention kernel");
  Arguments args{
      .problem = problem,
      .schedule = make_schedule(problem, P.rows(), blocks * count_multiprocessors(target), target),
      .page_size = Divisor(std::max(problem.pages.page_size, 1))};
  void* parameters[] = {&args};
  check(cudaLaunchKernel(function, args.schedule.blocks, P.threads(), parameters, sizeof(Shared<P>),
                         target.stream),
        "launch the attention kernel");
}

}  // namespace octavo::attention::cuda::mma
