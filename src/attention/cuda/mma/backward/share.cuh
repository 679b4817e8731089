// A step's share of the queries' gradient, and its way into the float32 sums.
#pragma once

#include "attention/cuda/backward/results.cuh"
#include "attention/cuda/mma/backward/passes.cuh"
#include "attention/cuda/mma/backward/patch.cuh"
#include "attention/cuda/mma/backward/plan.cuh"

namespace octavo::attention::cuda::mma::backward {

// A warp's patch of it. The methods are called in their order here.
template <Plan P>
class Share {
 public:
  OCTAVO_DEVICE Share(const Arguments& args, const Shared<P>& shared, const StepCursor& step,
                      uint32_t warp)
      : args_(args), shared_(shared), step_(step), patch_(warp) {
    const int head = shared.work.first_streamed_head + step.head;
    const int64_t row = first_sum_row(args.problem.forward, shared.work.sequence, head) + query();
    sums_ = args.scratch.sums + interleaved_sum(row, patch_.first_column + first_column(), P.dim);
  }

  // dS^T K.
  OCTAVO_DEVICE void multiply() {
    accumulate<P.dtype, P.keys, OwnPatch::strip_step>(
        values_, left<Depth::down>(shared_.by_keys[0], patch_.first_row),
        right<Depth::down>(shared_.keys, patch_.first_column));
  }

  // Rows past the sequence's end are added to another's sums, so they must be zero even if a key is
  // not finite.
  OCTAVO_DEVICE void clear_spare_rows() {
    const int queries = shared_.work.sequence.queries;
    if (first_query() + P.queries <= queries) [[likely]] {
      return;
    }
    for_each_value([&](int, float& value, int row, int) {
      if (query() + row >= queries) value = 0;
    });
  }

  // In a deterministic call, waits for all warps of the earlier tiles of keys.
  OCTAVO_DEVICE void await_turn() const {
    if (args_.problem.deterministic) [[unlikely]] {
      const int earlier =
          earlier_shares(args_.problem.forward, shared_.work, first_query(), P.queries, P.keys);
      while (count_shares(ticket()) < earlier * P.warps) __nanosleep(50);
    }
  }

  OCTAVO_DEVICE void add(int part, int parts) {
    for_each_value([&](int index, float value, int row, int column) {
      if (index * parts / count != part) return;
      atomicAdd(sums_ + interleaved_sum(row, column, P.dim), value);
    });
  }

  OCTAVO_DEVICE void announce() const {
    if (args_.problem.deterministic) [[unlikely]] {
      __syncwarp();
      if (lane() == 0) announce_share(ticket());
    }
  }

 private:
  using OwnPatch = SquarePatch<P.queries, P.dim, 16, P.warps>;
  using Square = Fragment<16>;
  static_assert(OwnPatch::warps == P.warps);
  static constexpr int count = OwnPatch::strips * OwnPatch::bands * Square::size;

  OCTAVO_DEVICE int first_query() const { return step_.tile * P.queries; }
  OCTAVO_DEVICE int query() const { return first_query() + patch_.first_row + row_of_half(0); }
  OCTAVO_DEVICE SumTicket& ticket() const {
    return args_.scratch.tickets[step_.slot(shared_.work)];
  }

  // Calls visit(index, value, row, column), with places counted from the thread's first.
  template <class Visitor>
  OCTAVO_DEVICE void for_each_value(Visitor visit) {
#pragma unroll
    for (int index = 0; index < count; ++index) {
      const int strip = index / Square::size / OwnPatch::bands;
      const int band = index / Square::size % OwnPatch::bands;
      const int i = index % Square::size;
      visit(index, values_[strip][band][i], band * warp_rows + 8 * Square::half_of(i),
            strip * OwnPatch::strip_step + Square::column_of(i));
    }
  }

  const Arguments& args_;
  const Shared<P>& shared_;
  const StepCursor step_;
  const OwnPatch patch_;
  float* sums_;
  typename OwnPatch::Sums values_ = {};
};

}  // namespace octavo::attention::cuda::mma::backward
