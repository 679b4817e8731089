// The forward kernel for GPUs without wgmma. Every warp both loads and computes. Keys and values
// have one buffer each, which fills while the other is read:
//
//   start to load V[j];       weights = softmax(Q K[j]^T);   barrier;
//   start to load K[j - 1];   out += weights V[j];           barrier.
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
  using Softmax = OnlineSoftmax<P.dtype, P.keys>;
  using Weights = Softmax::Weights;

  OCTAVO_DEVICE void start_item(const Work& work) {
    const Problem& problem = args_.problem;
    const Sequence& sequence = work.sequence;
    TileCopy<typename Shared<P>::QueryTile, P.threads()> copy;
    copy.start(
        shared_.queries,
        row_at(problem.query, sequence.batch, sequence.first_query + work.first_row, work.head),
        problem.query.strides.token, sequence.queries - work.first_row, problem.head_dim);
    copy.finish(shared_.queries);
    start_last_tile(shared_.keys, problem.key, problem.head_dim, work);
  }

  static OCTAVO_DEVICE int last_tile(const Work& work) {
    return work.keys.begin + (work.tiles - 1) * P.keys;
  }

  // Unless paged.
  static OCTAVO_DEVICE const uint16_t* last_tile_in(const Operand<const void>& tensor,
                                                    const Work& work) {
    return row_at(tensor, work.key_batch, work.sequence.first_key + last_tile(work), work.key_head);
  }

  // What lies past the item's keys may be anything, and is never read.
  OCTAVO_DEVICE void start_last_tile(KeyTile& tile, const Operand<const void>& tensor, int dim,
                                     const Work& work) {
    const int rows = work.keys.end - last_tile(work);
    if (is_paged() && rows > 0) {
      gather_pages(tile, tensor, dim, work, last_tile(work), rows);
    } else {
      copy_.start(tile, last_tile_in(tensor, work), tensor.strides.token, rows, dim);
    }
  }

  // The others are whole. `address` moves to this one from the one after it.
  OCTAVO_DEVICE void start_earlier_tile(KeyTile& tile, const Operand<const void>& tensor, int dim,
                                        const Work& work, int first_key, const uint16_t*& address) {
    if (is_paged()) {
      gather_pages(tile, tensor, dim, work, first_key, P.keys);
    } else {
      address -= P.keys * tensor.strides.token;
      copy_.start(tile, address, tensor.strides.token, P.keys, dim);
    }
  }

  OCTAVO_DEVICE bool is_paged() const { return args_.problem.pages.entries != nullptr; }

  OCTAVO_DEVICE void gather_pages(KeyTile& tile, const Operand<const void>& tensor, int dim,
                                  const Work& work, int first_key, int rows) {
    const int first_token = work.sequence.first_key + first_key;
    const int index = work.sequence_index;
    const int head = work.key_head;
    const auto paged_row = [&](int row) {
      const int token = first_token + row;
      return row_at(tensor, page_at(args_.problem, index, args_.page_size.quotient(token)),
                    args_.page_size.remainder(token), head);
    };
    copy_.gather(tile, paged_row, rows, dim);
  }

  OCTAVO_DEVICE void await_tile(KeyTile& tile) {
    copy_.finish(tile);
    end_copy_group();
    await_copies<0>();
    __syncthreads();
  }

  // From the last tile of keys to the first. Rare code stays out of the inner loop, where jumping
  // over it would stall the fetch of instructions.
  OCTAVO_DEVICE void attend(const Work& work) {
    const Problem& problem = args_.problem;
    const Range plain = rows_of(work, 0).plain_keys(P.rows_of_warp());
    const int plain_begin = uniform(plain.begin);
    const int plain_end = uniform(plain.end);
    const int begin = uniform(work.keys.begin);
    int first_key = uniform(last_tile(work));
    const uint16_t* keys = last_tile_in(problem.key, work);
    const uint16_t* values = last_tile_in(problem.value, work);
#pragma unroll
    for (int band = 0; band < P.bands; ++band) {
      softmax_[band].start(rows_of(work, band).log2_factor());
      out_[band] = {};
    }
    await_tile(shared_.keys);
    start_last_tile(shared_.values, problem.value, problem.value_dim, work);
    hold_queries();
#pragma unroll 1
    while (true) {
      Weights weights[P.bands];
      const bool sees = uniform(sees_tile(work, first_key));
      const auto is_plain = [&] {
        return first_key >= plain_begin && first_key + P.keys <= plain_end;
      };
      if (sees) weigh_carefully(weights, work, first_key, is_plain());
#pragma unroll 1
      do {
        await_tile(shared_.values);
        first_key -= P.keys;
        const bool more = first_key >= begin;
        if (more) {
          start_earlier_tile(shared_.keys, problem.key, problem.head_dim, work, first_key, keys);
        }
        if (sees) multiply(out_, weights, shared_.values);
        if (!more) return;
        await_tile(shared_.keys);
        start_earlier_tile(shared_.values, problem.value, problem.value_dim, work, first_key,
                           values);
      } while (sees && is_plain() && try_to_weigh(weights));
    }
  }

  // A warp that has no business with a tile leaves the tensor cores to the others.
  OCTAVO_DEVICE bool sees_tile(const Work& work, int first_key) const {
    const int first_row = work.first_row + warp_row_;
    const int last_row = min(first_row + P.rows_of_warp(), work.sequence.queries) - 1;
    const Range seen = visible_keys(args_.problem, work.sequence, first_row, last_row);
    return first_row <= last_row && first_key < seen.end && first_key + P.keys > seen.begin;
  }

  OCTAVO_DEVICE void hold_queries() {
#pragma unroll
    for (int band = 0; band < P.bands; ++band) {
#pragma unroll
      for (int depth = 0; depth < P.held; depth += 16) {
        read_left(held_[band].words + depth / 4, shared_.queries, warp_row_ + band * warp_rows,
                  depth);
      }
    }
  }

  // For the tile's keys from `first` on.
  template <int Keys>
  OCTAVO_DEVICE void add_scores(Fragment<Keys> (&scores)[P.bands], int first) const {
    const auto get_queries = [&](uint32_t(&words)[4], int band, int depth) {
      if (depth < P.held) {
        memcpy(words, held_[band].words + depth / 4, sizeof words);
      } else {
        read_left(words, shared_.queries, warp_row_ + band * warp_rows, depth);
      }
    };
    multiply_transposed(scores, get_queries, shared_.keys, first);
  }

  // For a plain tile. The scores are not kept for a failure, which is rare: they are made again.
  OCTAVO_DEVICE bool try_to_weigh(Weights (&weights)[P.bands]) {
    float sums[P.bands][2];
    float total = 0;
#pragma unroll
    for (int first = 0; first < P.keys; first += P.slice) {
      Fragment<P.slice> scores[P.bands] = {};
      add_scores(scores, first);
#pragma unroll
      for (int band = 0; band < P.bands; ++band) {
        PackedFragment<P.dtype, P.slice> part;
        float part_sums[2];
        softmax_[band].guess(scores[band], part, part_sums);
        memcpy(weights[band].words + first / 4, part.words, sizeof part);
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          sums[band][half] = first == 0 ? part_sums[half] : sums[band][half] + part_sums[half];
        }
      }
    }
#pragma unroll
    for (int band = 0; band < P.bands; ++band) total += sums[band][0] + sums[band][1];
    if (!Softmax::is_safe(total)) return false;
#pragma unroll
    for (int band = 0; band < P.bands; ++band) softmax_[band].accept(sums[band]);
    return true;
  }

  OCTAVO_DEVICE void weigh_carefully(Weights (&weights)[P.bands], const Work& work, int first_key,
                                     bool is_plain) {
    Fragment<P.keys> scores[P.bands] = {};
    add_scores(scores, 0);
#pragma unroll
    for (int band = 0; band < P.bands; ++band) {
      const WarpRows rows = rows_of(work, band);
      if (!is_plain) {
        modify_scores(scores[band], rows, first_key);
        mask_scores(scores[band], rows, first_key);
      }
      float rescale[2];
      softmax_[band].add(scores[band], weights[band], rescale);
      drop_weights(weights[band], rows, first_key);
      out_[band].scale_rows(rescale);
    }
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
  PackedFragment<P.dtype, (P.held > 0 ? P.held : 16)> held_[P.bands];
  Softmax softmax_[P.bands];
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
