// The warps that do the arithmetic. Each group of four has 64 query rows, and works in steps:
//
//   on its turn, queue   scores = Q K[j]^T   and   out += weights V[j - 1];
//   then, while the next group has the tensor cores,   weights = softmax(scores).
//
// The steps run on from one work item into the next: an item's last product with V shares a turn
// with its successor's first scores, so the tensor cores stay busy however short the items are.
#pragma once

#include "attention/cuda/hopper/float8.cuh"
#include "attention/cuda/hopper/plan.cuh"
#include "attention/cuda/output.cuh"

namespace octavo::attention::cuda::hopper {

template <Plan P>
class Consumer {
 public:
  // `warp` counts the consumers only.
  OCTAVO_DEVICE Consumer(const Arguments& args, Shared<P>& shared, int warp)
      : args_(args), shared_(shared), warp_(warp), group_(warp / group_warps) {}

  OCTAVO_DEVICE void run() {
    if (group_ == P.groups - 1) pass_turn();
    if (wait_for_work()) {
      start_first_item();
      do {
        attend_first_tile();
        while (tiles_left_ > 0) {
          attend_next_tile();
          if constexpr (P.float8()) {
            if (tiles_left_ % unsettled_tiles == 1) settled_.take(out_);
          }
        }
      } while (switch_items());
    }
    if (group_ == 0) take_turn();  // Leaves no arrival pending.
  }

 private:
  OCTAVO_DEVICE void start_first_item() {
    receive_query();
    skip_hidden_keys();
    shared_.key_ring.wait_filled(key_place_);
    take_turn();
    queue_scores();
    pass_turn();
    await<0>(scores_);
  }

  // Starts with the tile's scores.
  OCTAVO_DEVICE void attend_first_tile() {
    const WarpRows rows = rows_of(item_);
    const Range plain = rows.plain_keys();
    first_key_ = uniform(rows.work.keys.begin) + tiles_left_ * P.keys;
    plain_keys_ = {uniform(plain.begin), uniform(plain.end)};
    out_started_ = false;
    softmax_.start(rows.log2_factor());
    release_keys();
    if (!tile_is_plain()) adjust_scores();
    float rescale[2];
    softmax_.add(scores_, weights_, rescale);
    if constexpr (P.float8()) {
      settled_.clear();
    } else {
      drop_weights(weights_, rows, first_key_);
    }
    if constexpr (P.skip) skip(shared_.value_ring, value_place_);
  }

  OCTAVO_DEVICE void attend_next_tile() {
    shared_.key_ring.wait_filled(key_place_);
    take_turn();
    queue_scores();
    shared_.value_ring.wait_filled(value_place_);
    queue_output();
    pass_turn();
    await<1>(scores_);
    release_keys();
    const auto free_weights = [&] {
      await<0>(out_);
      release_values();
    };
    if (tile_is_plain()) {
      if (softmax_.try_add(scores_, weights_, free_weights)) return;
    } else {
      adjust_scores();
      free_weights();
    }
    float rescale[2];
    softmax_.add(scores_, weights_, rescale);
    out_.scale_rows(rescale);
    if constexpr (P.float8()) {
      settled_.scale_rows(rescale);
    } else {
      drop_weights(weights_, rows_of(item_), first_key_);
    }
  }

  // Finishes the item. True if there is another, whose first scores are then ready.
  OCTAVO_DEVICE bool switch_items() {
    ++item_;
    const bool more = wait_for_work();
    if (more) {
      receive_query();
      skip_hidden_keys();
      shared_.key_ring.wait_filled(key_place_);
    }
    shared_.value_ring.wait_filled(value_place_);
    take_turn();
    queue_output();
    // After the last item these scores go unused. A branch here would make the assembler serialise
    // all products.
    queue_scores();
    pass_turn();
    await<1>(out_);
    release_values();
    write_output(item_ - 1);
    await<0>(scores_);
    return more;
  }

  OCTAVO_DEVICE bool wait_for_work() { return uniform(shared_.works.wait(item_).tiles) != 0; }

  // An item's first tiles may lie after all that this group's rows can see.
  OCTAVO_DEVICE void skip_hidden_keys() {
    const Work& work = shared_.works.record(item_);
    tiles_left_ = uniform(work.tiles);
    if constexpr (P.skip) {
      const int last_row = work.first_row + (group_ + 1) * group_rows - 1;
      const int end = work.sequence.position(last_row) + args_.problem.window_right + 1;
      const int seen = divide_up(clamped(end, work.keys.begin + 1, work.keys.end + 1) - work.keys.begin, P.keys);
      skipped_tiles_ = uniform(max(tiles_left_ - seen, 0));
      tiles_left_ -= skipped_tiles_;
      skip(shared_.key_ring, key_place_);
    }
  }

  template <int Stages>
  OCTAVO_DEVICE void skip(Ring<Stages>& ring, Cursor<Stages>& place) {
#pragma unroll 1
    for (int tile = 0; tile < skipped_tiles_; ++tile) {
      ring.wait_filled(place);
      release_in_cluster(ring, place);
    }
  }

  OCTAVO_DEVICE WarpRows rows_of(uint32_t item) const {
    const Work& work = shared_.works.record(item);
    return {args_.problem, work, work.first_row + warp_ * warp_rows};
  }

  OCTAVO_DEVICE bool tile_is_plain() const {
    return first_key_ >= plain_keys_.begin && first_key_ + P.keys <= plain_keys_.end;
  }

  OCTAVO_DEVICE void adjust_scores() {
    const WarpRows rows = rows_of(item_);
    modify_scores(scores_, rows, first_key_);
    mask_scores(scores_, rows, first_key_);
  }

  OCTAVO_DEVICE void receive_query() {
    shared_.query_rings[group_].wait_filled(query_place_);
    if constexpr (P.query_in_registers) {
      read_fragment(query_, shared_.queries[group_][query_place_.stage],
                    warp_ % group_warps * warp_rows);
    }
  }

  OCTAVO_DEVICE void queue_scores() {
    const auto& keys = shared_.keys[key_place_.stage];
    if constexpr (P.query_in_registers) {
      multiply_transposed(scores_, query_, keys);
    } else {
      multiply_transposed(scores_, shared_.queries[group_][query_place_.stage], keys);
    }
  }

  OCTAVO_DEVICE void queue_output() {
    if constexpr (P.float8()) {
      multiply_transposed(out_, weights_, shared_.transposed[value_place_.stage], out_started_);
    } else if constexpr (P.ones) {
      const auto& right = shared_.values[value_place_.stage];
      begin_product();
      const uint32_t gap = (shared_.ones.address() - right.address()) / 16;
#pragma unroll
      for (int step = 0; step < weights_.size / 4; ++step) {
        const uint64_t d = describe(right, 0);
        const uint32_t low = static_cast<uint32_t>(d) + ((gap - right.panel_bytes / 16) << 16) + step * 128 - (step * 128 << 16);
        Wgmma<72>::template run<P.dtype, RightTransposed>(out_, weights_.words + 4 * step, d >> 32 << 32 | low, out_started_ || step > 0);
      }
      end_product();
    } else {
      multiply(out_, weights_, shared_.values[value_place_.stage], out_started_);
    }
    out_started_ = true;
  }

  // Follows each product of scores, and moves on to its tile. The query's buffer is free after the
  // item's first product if the query is in registers, else after its last.
  OCTAVO_DEVICE void release_keys() {
    release_in_cluster(shared_.key_ring, key_place_);
    first_key_ -= P.keys;
    --tiles_left_;
    if (P.query_in_registers ? !out_started_ : tiles_left_ == 0) {
      release(shared_.query_rings[group_], query_place_);
    }
  }

  OCTAVO_DEVICE void release_values() { release_in_cluster(shared_.value_ring, value_place_); }

  template <int Stages>
  OCTAVO_DEVICE void release(Ring<Stages>& ring, Cursor<Stages>& place) {
    __syncwarp();
    if (lane() == 0) ring.drained[place.stage].arrive();
    place.advance();
  }

  template <int Stages>
  OCTAVO_DEVICE void release_in_cluster(Ring<Stages>& ring, Cursor<Stages>& place) {
    if (lane() < args_.cluster_blocks) ring.drained[place.stage].arrive_in(lane());
    place.advance();
  }

  OCTAVO_DEVICE void write_output(uint32_t item) {
    Fragment<P.out_columns()> out = out_;
    if constexpr (P.float8()) settled_.add_to(out);
    float factors[2];
    if constexpr (P.float8() || P.ones) {
      constexpr int ones = P.value_dim / 2;
      finish_rows(factors, softmax_, {out[ones], out[ones + 2]}, rows_of(item));
    } else {
      finish_rows(factors, softmax_, {softmax_.sum(0), softmax_.sum(1)}, rows_of(item));
    }
    shared_.output_free[group_].wait(item % 2);
    write_fragment(shared_.outputs[group_ % P.outputs()], warp_ % group_warps * warp_rows, out,
                   factors);
    __syncwarp();
    if (lane() == 0) shared_.output_filled[group_].arrive();
  }

  // Group g waits at barrier 1 + g, for the group before it.
  OCTAVO_DEVICE void take_turn() const {
    if constexpr (P.take_turns) sync_at(1 + group_, 2 * group_threads);
  }

  OCTAVO_DEVICE void pass_turn() const {
    if constexpr (P.take_turns) arrive_at(1 + (group_ + 1) % P.groups, 2 * group_threads);
  }

  const Arguments& args_;
  Shared<P>& shared_;
  const int warp_;
  const int group_;

  uint32_t item_ = 0;
  Cursor<P.query_stages> query_place_;
  Cursor<P.key_stages> key_place_;
  Cursor<P.value_stages> value_place_;

  int tiles_left_;
  int skipped_tiles_;
  int first_key_;  // Of the tile in scores_.
  Range plain_keys_;
  bool out_started_;

  Optional<P.query_in_registers, PackedFragment<P.dtype, P.head_dim>> query_;
  Fragment<P.keys> scores_;
  PackedFragment<P.dtype, P.keys> weights_;
  Fragment<P.out_columns()> out_;
  Optional<P.float8(), SettledSum<P.out_columns()>> settled_;
  OnlineSoftmax<P.dtype, P.keys, !P.float8() && !P.ones, P.block, P.lag, P.poly> softmax_;
};

}  // namespace octavo::attention::cuda::hopper
