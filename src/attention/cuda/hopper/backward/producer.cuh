// The warps that find work, bring its inputs into shared memory, and sum the queries' gradient.
#pragma once

#include "attention/cuda/backward/results.cuh"
#include "attention/cuda/hopper/backward/plan.cuh"

namespace octavo::attention::cuda::hopper::backward {

OCTAVO_DEVICE void load_bytes(void* to, const void* from, int bytes, Barrier& filled) {
  filled.expect(bytes);
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared_address(to)),
      "l"(from), "r"(bytes), "r"(filled.address())
      : "memory");
}

// Run by one thread.
template <Plan P>
class Loader {
 public:
  OCTAVO_DEVICE Loader(const Arguments& args, Shared<P>& shared) : args_(args), shared_(shared) {}

  // An item is drawn only when its predecessor's last tiles are on their way, because other blocks
  // may have to wait for its shares.
  OCTAVO_DEVICE void run() {
    const GradientScheduler<P.holds_keys()> scheduler(
        args_.problem.forward, args_.scratch, args_.schedule, P.held_rows(), P.streamed_rows);
    for (uint32_t item = 0;; ++item) {
      const auto slot = cursor_at(shared_.work_ring, item);
      GradientWork& work = shared_.works[slot.stage];
      shared_.work_ring.wait_drained(slot);
      scheduler.next(work);
      shared_.work_ring.filled[slot.stage].arrive();
      if (work.steps == 0) return;
      StepCursor step{work.last_tile};
#pragma unroll 1
      for (int done = 0; done < work.steps; ++done) {
        load_streamed(work, step);
        step.advance(work.streamed_heads);
        if (done == 0) load_held(work, item);
      }
    }
  }

 private:
  static OCTAVO_DEVICE TokenSpan span_of(bool keys, const GradientWork& work, int head, int first) {
    const Sequence& sequence = work.sequence;
    return {sequence.batch, head, (keys ? sequence.first_key : sequence.first_query) + first,
            (keys ? sequence.keys : sequence.queries) - first};
  }

  static OCTAVO_DEVICE TokenSpan held_span(const GradientWork& work) {
    return span_of(P.holds_keys(), work, work.held_head, work.first_held);
  }

  template <Reuse Expected, class Tile>
  static OCTAVO_DEVICE void load(Tile& tile, const TensorMap& map, const TokenSpan& span,
                                 Barrier& filled) {
    load_tile<Expected>(tile, map, BoxPlace(map, span, Tile::rows), filled);
  }

  // In the order in which the item before lets go of them.
  OCTAVO_DEVICE void load_held(const GradientWork& work, uint32_t item) {
    const auto slot = cursor_at(shared_.held_qk_ring, item);
    const auto load_one = [&](auto& tile, const TensorMap& map, Ring<1>& ring) {
      ring.wait_drained(slot);
      load<Reuse::never>(tile, map, held_span(work), ring.filled[0]);
    };
    if (P.pass == Pass::keys) load_one(shared_.held_qk, args_.held_qk, shared_.held_qk_ring);
    load_one(shared_.held_ov, args_.held_ov, shared_.held_ov_ring);
    if (P.pass != Pass::keys) load_one(shared_.held_qk, args_.held_qk, shared_.held_qk_ring);
  }

  OCTAVO_DEVICE void load_streamed(const GradientWork& work, const StepCursor& step) {
    const TokenSpan span = span_of(!P.holds_keys(), work, work.first_streamed_head + step.head,
                                   step.tile * P.streamed_rows);
    const auto load_qk = [&] {
      const auto slot = cursor_at(shared_.qk_ring, steps_);
      Barrier& filled = shared_.qk_ring.filled[slot.stage];
      shared_.qk_ring.wait_drained(slot);
      if constexpr (P.holds_keys()) {
        load_bytes(shared_.statistics[slot.stage], args_.scratch.statistics_at(step.slot(work)),
                   args_.scratch.statistics_bytes, filled);
      }
      load<Reuse::likely>(shared_.streamed_qk[slot.stage], args_.streamed_qk, span, filled);
    };
    const auto slot = cursor_at(shared_.ov_ring, steps_);
    if (P.ov_stages < P.qk_stages) load_qk();
    shared_.ov_ring.wait_drained(slot);
    load<Reuse::likely>(shared_.streamed_ov[slot.stage], args_.streamed_ov, span,
                        shared_.ov_ring.filled[slot.stage]);
    if (P.ov_stages >= P.qk_stages) load_qk();
    ++steps_;
  }

  const Arguments& args_;
  Shared<P>& shared_;
  uint32_t steps_ = 0;
};

// Returns once the share has been read.
OCTAVO_DEVICE void send_share(float* sums, const void* share, int bytes, bool overwrite) {
  if (overwrite) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(sums),
                 "r"(shared_address(share)), "r"(bytes)
                 : "memory");
  } else {
    asm volatile(
        "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], %2;" ::"l"(sums),
        "r"(shared_address(share)), "r"(bytes)
        : "memory");
  }
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// The first tile of keys that a tile of queries sees overwrites their sum, and the others wait for
// that. If the call is deterministic, each waits for all before it.
template <Plan P>
OCTAVO_DEVICE void add_share(const Arguments& args, Shared<P>& shared, const GradientWork& work,
                             const StepCursor& step, uint32_t count) {
  const Problem& problem = args.problem.forward;
  const int first_query = step.tile * P.streamed_rows;
  const int rank = earlier_shares(problem, work, first_query, P.streamed_rows, P.held_rows());
  const int rows = min(work.sequence.queries - first_query, P.streamed_rows);
  const int64_t first_row =
      first_sum_row(problem, work.sequence, work.first_streamed_head + step.head) + first_query;
  SumTicket& ticket = args.scratch.tickets[step.slot(work)];
  const uint32_t needed = args.problem.deterministic ? rank : 1;
  while (rank > 0 && count_shares(ticket) < needed) __nanosleep(50);

  const auto slot = cursor_at(shared.exchange_ring, count);
  shared.exchange_ring.wait_filled(slot);
  fence_async_proxy();
  fence_async_global();
  send_share(args.scratch.sums + first_row * P.head_dim, shared.shares[slot.stage],
             rows * P.head_dim * sizeof(float), rank == 0);
  shared.exchange_ring.drained[slot.stage].arrive();
  asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");  // Until the sum has changed.
  fence_async_global();
  announce_share(ticket);
}

// Run by one thread. A share takes longer to land than a step lasts, hence more than one adder.
template <Plan P>
OCTAVO_DEVICE void add_shares(const Arguments& args, Shared<P>& shared, int adder) {
  uint32_t count = 0;
  for (uint32_t item = 0;; ++item) {
    const auto slot = cursor_at(shared.work_ring, item);
    shared.work_ring.wait_filled(slot);
    const GradientWork& work = shared.works[slot.stage];
    if (work.steps == 0) return;
    StepCursor step{work.last_tile};
#pragma unroll 1
    for (int left = work.steps; left > 0; --left, ++count, step.advance(work.streamed_heads)) {
      if (count % adders == adder) add_share(args, shared, work, step, count);
    }
    shared.work_ring.drained[slot.stage].arrive();
  }
}

template <Plan P>
OCTAVO_DEVICE void produce(const Arguments& args, Shared<P>& shared, int warp) {
  if (warp == 0) {
    if (elect_one()) Loader<P>(args, shared).run();
  } else if constexpr (P.pass == Pass::all) {
    if (warp > adders) {
      round_sums<P.dtype, P.head_dim, 4>(args.problem, args.scratch);
    } else if (elect_one()) {
      add_shares(args, shared, warp - 1);
    }
  }
}

}  // namespace octavo::attention::cuda::hopper::backward
