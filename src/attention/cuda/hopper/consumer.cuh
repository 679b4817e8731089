// The warps that do the arithmetic. Each group of four has 64 query rows, and works in steps:
//
//   on its turn, queue   scores = Q K[j]^T   and   out += weights V[j - 1];
//   then, while the next group has the tensor cores,   weights = softmax(scores).
//
// The steps run on from one work item into the next: an item's last product with V shares a turn
// with its successor's first scores, so the tensor cores stay busy however short the items are.
#pragma once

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
    if (wait_for_work(work_place_)) {
      start_first_item();
      do {
        attend_first_tile();
        while (tiles_left_ > 0) attend_next_tile();
      } while (switch_items());
    }
    if (group_ == 0) take_turn();  // Leaves no arrival pending.
    if constexpr (P.staged_output) wait_for_stores();
  }

 private:
  OCTAVO_DEVICE void start_first_item() {
    receive_query();
    shared_.key_ring.wait_filled(key_place_);
    take_turn();
    queue_scores();
    pass_turn();
    await<0>(scores_);
  }

  // Starts with the tile's scores.
  OCTAVO_DEVICE void attend_first_tile() {
    const WarpRows rows = current_rows();
    const Range plain = rows.plain_keys();
    tiles_left_ = uniform(rows.work.tiles);
    first_key_ = uniform(rows.work.keys.begin) + tiles_left_ * P.keys;
    plain_keys_ = {uniform(plain.begin), uniform(plain.end)};
    out_started_ = false;
    softmax_.start(rows.log2_factor());
    release_keys();
    if (!tile_is_plain()) adjust_scores();
    float rescale[2];
    softmax_.add(scores_, weights_, rescale);
    drop_weights(weights_, rows, first_key_);
  }

  OCTAVO_DEVICE void attend_next_tile() {
    shared_.key_ring.wait_filled(key_place_);
    shared_.value_ring.wait_filled(value_place_);
    take_turn();
    queue_scores();
    queue_output();
    pass_turn();
    await<1>(scores_);
    release_keys();
    const auto free_weights = [&] {
      // This passes at once. Its branch keeps the assembler from moving the wait below ahead of the
      // early exponentials.
      if constexpr (P.early_scores > 0) shared_.value_ring.wait_filled(value_place_);
      await<0>(out_);
      release_values();
    };
    if (tile_is_plain()) {
      if (softmax_.template try_add<P.early_scores, P.poly>(scores_, weights_, free_weights)) return;
    } else {
      adjust_scores();
      free_weights();
    }
    float rescale[2];
    softmax_.add(scores_, weights_, rescale);
    out_.scale_rows(rescale);
    drop_weights(weights_, current_rows(), first_key_);
  }

  // Finishes the item. True if there is another, whose first scores are then ready.
  OCTAVO_DEVICE bool switch_items() {
    auto next = work_place_;
    next.advance();
    const bool more = wait_for_work(next);
    if (more) {
      receive_query();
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
    write_output();
    release(shared_.work_ring, work_place_);
    await<0>(scores_);
    return more;
  }

  OCTAVO_DEVICE bool wait_for_work(Cursor<P.work_stages> place) {
    shared_.work_ring.wait_filled(place);
    return uniform(shared_.works[place.stage].tiles) != 0;
  }

  OCTAVO_DEVICE WarpRows current_rows() const {
    const Work& work = shared_.works[work_place_.stage];
    return {args_.problem, work, work.first_row + warp_ * warp_rows};
  }

  OCTAVO_DEVICE bool tile_is_plain() const {
    return first_key_ >= plain_keys_.begin && first_key_ + P.keys <= plain_keys_.end;
  }

  OCTAVO_DEVICE void adjust_scores() {
    const WarpRows rows = current_rows();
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
    multiply(out_, weights_, shared_.values[value_place_.stage], out_started_);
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

  OCTAVO_DEVICE void write_output() {
    const WarpRows rows = current_rows();
    Fragment<P.value_dim> result = out_;
    normalize(result, softmax_, rows);
    if constexpr (P.staged_output) {
      auto& tile = shared_.outputs[warp_];
      wait_for_stores();
      __syncwarp();
      write_fragment(tile, result);
      fence_async_proxy();
      __syncwarp();
      if (elect_one()) store_tile(tile, args_.out, query_span(rows.work, warp_ * warp_rows));
    } else {
      store_rows<P.out_dtype()>(result, rows);
    }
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

  Cursor<P.work_stages> work_place_;
  Cursor<P.query_stages> query_place_;
  Cursor<P.key_stages> key_place_;
  Cursor<P.value_stages> value_place_;

  int tiles_left_;
  int first_key_;  // Of the tile in scores_.
  Range plain_keys_;
  bool out_started_;

  Optional<P.query_in_registers, PackedFragment<P.dtype, P.head_dim>> query_;
  Fragment<P.keys> scores_;
  PackedFragment<P.dtype, P.keys> weights_;
  Fragment<P.value_dim> out_;
  OnlineSoftmax<P.dtype, P.keys> softmax_;
};

}  // namespace octavo::attention::cuda::hopper
