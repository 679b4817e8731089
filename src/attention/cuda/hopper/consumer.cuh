// The warps that do the arithmetic. Each group of four has 64 query rows, and works in steps:
//
//   queue   scores = Q K[j]^T   and   out += weights V[j - 1];
//   then, while the other groups have the tensor cores,   weights = softmax(scores).
//
// The steps run on from one work item into the next: an item's last product with V is queued with
// its successor's first scores, so the tensor cores stay busy however short the items are.
#pragma once

#include "attention/cuda/hopper/float8.cuh"
#include "attention/cuda/hopper/plan.cuh"
#include "attention/cuda/output.cuh"

namespace octavo::attention::cuda::hopper {

template <Plan P>
class Consumer {
  // A group waits for the keys after those that it skips while it holds the turn.
  static_assert(P.most_skipped_tiles() < P.key_stages && P.most_skipped_tiles() <= P.value_stages);

 public:
  // `warp` counts the consumers only.
  OCTAVO_DEVICE Consumer(const Arguments& args, Shared<P>& shared, int warp)
      : args_(args), shared_(shared), warp_(warp), group_(warp / group_warps) {}

  OCTAVO_DEVICE void run() {
    if (!receive_item()) return;
    if (group_ == P.groups - 1) pass_turn();
    take_turn();
    queue_scores();
    pass_turn();
    await<0>(scores_);
    do {
      start_item();
      do {
        weigh_carefully();
      } while (attend_plain_tiles());
    } while (switch_items());
    if (group_ == 0) take_turn();  // Leaves no arrival pending.
  }

 private:
  // Waits for the item, its query and its first keys. False if no work is left.
  OCTAVO_DEVICE bool receive_item() {
    const Work& work = shared_.works.wait(item_);
    const int tiles = uniform(work.tiles);
    if (tiles == 0) return false;
    shared_.query_rings[group_].wait_filled(query_slot_);
    if constexpr (P.query_in_registers) {
      read_fragment(query_, shared_.queries[group_][query_slot_.stage], first_row_in_group());
    }
    skipped_tiles_ = P.skips_tiles() ? uniform(count_hidden_tiles(work)) : 0;
    tiles_left_ = tiles - skipped_tiles_;
    skip_tiles(shared_.key_ring, key_slot_);
    shared_.key_ring.wait_filled(key_slot_);
    return true;
  }

  // Follows the product for the item's first scores.
  OCTAVO_DEVICE void start_item() {
    // The whole group's, because its warps must all wait for a product at the same instruction.
    WarpRows rows = rows_of(item_);
    rows.first -= first_row_in_group();
    const Range plain = rows.plain_keys(group_rows);
    first_key_ = uniform(rows.work.keys.begin) + tiles_left_ * P.keys;
    plain_keys_ = {uniform(plain.begin), uniform(plain.end)};
    out_started_ = false;
    softmax_.start(rows.log2_factor());
    if constexpr (P.float8()) settled_.clear();
    if (P.query_in_registers) query_drained().arrive_once();
    release_keys();
    skip_tiles(shared_.value_ring, value_slot_);
    for (int tile = 0; P.take_turns && tile < skipped_tiles_; ++tile) skip_turn();
    if (is_idle()) pass_tiles();
  }

  // Turns any tile's scores into weights. No product is running.
  OCTAVO_DEVICE void weigh_carefully() {
    const WarpRows rows = rows_of(item_);
    if (!tile_is_plain()) {
      modify_scores(scores_, rows, first_key_);
      mask_scores(scores_, rows, first_key_);
    }
    float rescale[2];
    softmax_.add(scores_, weights_, rescale);
    if constexpr (!P.float8()) drop_weights(weights_, rows, first_key_);
    if (!out_started_) return;
    out_.scale_rows(rescale);
    if constexpr (P.float8()) settled_.scale_rows(rescale);
  }

  // True if it stops at scores that need care, and false at the item's end. Rare code stays out of
  // the inner loop, where jumping over it would stall the fetch of instructions.
  OCTAVO_DEVICE bool attend_plain_tiles() {
    const auto free_weights = [&] {
      await<0>(out_);
      release(shared_.value_ring, value_slot_);
    };
    while (tiles_left_ > 0) {
      if constexpr (P.float8()) {
        if (out_started_ && ends_run()) {
          settled_.take(out_, settled_memory());
          out_started_ = false;
        }
      }
      bool keys_ready = false;
      do {
        if (!keys_ready) shared_.key_ring.wait_filled(key_slot_);
        take_turn();
        queue_scores();
        shared_.value_ring.wait_filled(value_slot_);
        queue_output();
        pass_turn();
        await<1>(scores_);
        release_keys();
        if (!tile_is_plain()) {
          free_weights();
          return true;
        }
        // Even an open barrier takes 40 cycles to say so. The wait for a turn hides them.
        keys_ready = !P.take_turns && shared_.key_ring.is_filled(key_slot_);
        if (!softmax_.try_add(scores_, weights_, free_weights)) return true;
      } while (!ends_run());
    }
    return false;
  }

  // At the end of the item, and whenever float8's accumulator is due to be emptied.
  OCTAVO_DEVICE bool ends_run() const {
    return (P.float8() ? tiles_left_ & (unsettled_tiles - 1) : tiles_left_) == 0;
  }

  OCTAVO_DEVICE Barrier& query_drained() const {
    return shared_.query_rings[group_].drained[query_slot_.stage];
  }

  // A sequence's spare rows lie before its start, and may fill a whole group.
  OCTAVO_DEVICE bool is_idle() const {
    return uniform(shared_.works.record(item_).first_row) + group_ * group_rows < 0;
  }

  // Leaves the tensor cores to the other groups.
  OCTAVO_DEVICE void pass_tiles() {
#pragma unroll 1
    while (tiles_left_ > 0) {
      shared_.key_ring.wait_filled(key_slot_);
      shared_.value_ring.wait_filled(value_slot_);
      skip_turn();
      __syncwarp();
      release_keys();
      release(shared_.value_ring, value_slot_);
    }
  }

  // Finishes the item. True if there is another, whose first scores are then ready.
  OCTAVO_DEVICE bool switch_items() {
    ++item_;
    query_slot_.advance();
    shared_.value_ring.wait_filled(value_slot_);
    take_turn();
    queue_output();
    const bool more = receive_item();
    // After the last item these scores go unused. A branch here would make the assembler serialise
    // all products.
    queue_scores();
    pass_turn();
    await<1>(out_);
    release(shared_.value_ring, value_slot_);
    write_output(item_ - 1);
    await<0>(scores_);
    return more;
  }

  // An item's last tiles of keys may lie after all that this group's rows can see. One is kept.
  OCTAVO_DEVICE int count_hidden_tiles(const Work& work) const {
    const int last_row = work.first_row + (group_ + 1) * group_rows - 1;
    const int last_key = work.sequence.position(last_row) + args_.problem.window_right;
    const uint32_t reach = max(last_key - work.keys.begin, 0);
    return max(work.tiles - 1 - static_cast<int>(reach / P.keys), 0);
  }

  template <int Stages>
  OCTAVO_DEVICE void skip_tiles(Ring<Stages>& ring, Cursor<Stages>& slot) {
    if constexpr (P.skips_tiles()) {
#pragma unroll 1
      for (int tile = 0; tile < skipped_tiles_; ++tile) {
        ring.wait_filled(slot);
        __syncwarp();
        release(ring, slot);
      }
    }
  }

  OCTAVO_DEVICE int first_row_in_group() const { return warp_ % group_warps * warp_rows; }

  OCTAVO_DEVICE WarpRows rows_of(uint32_t item) const {
    const Work& work = shared_.works.record(item);
    return {args_.problem, work, work.first_row + warp_ * warp_rows};
  }

  OCTAVO_DEVICE auto& settled_memory() const { return shared_.settled[warp_]; }

  OCTAVO_DEVICE bool tile_is_plain() const {
    return first_key_ >= plain_keys_.begin && first_key_ + P.keys <= plain_keys_.end;
  }

  OCTAVO_DEVICE void queue_scores() {
    const auto& keys = shared_.keys[key_slot_.stage];
    if constexpr (P.query_in_registers) {
      multiply_transposed(scores_, query_, keys);
    } else {
      multiply_transposed(scores_, shared_.queries[group_][query_slot_.stage], keys);
    }
  }

  OCTAVO_DEVICE void queue_output() {
    if constexpr (P.float8()) {
      multiply_transposed(out_, weights_, shared_.transposed[value_slot_.stage], out_started_);
    } else {
      multiply(out_, weights_, shared_.values[value_slot_.stage], out_started_);
    }
    out_started_ = true;
  }

  // Follows each product of scores, and moves on to its tile. The query's buffer is free after the
  // item's first product if the query is in registers, else after its last.
  OCTAVO_DEVICE void release_keys() {
    release(shared_.key_ring, key_slot_);
    first_key_ -= P.keys;
    --tiles_left_;
    if (!P.query_in_registers) query_drained().arrive_once(tiles_left_ == 0);
  }

  template <int Stages>
  OCTAVO_DEVICE void release(Ring<Stages>& ring, Cursor<Stages>& slot) {
    ring.drained[slot.stage].arrive_once();
    slot.advance();
  }

  OCTAVO_DEVICE void write_output(uint32_t item) {
    float factors[2];
    if constexpr (P.float8()) {
      constexpr int ones = P.value_dim / 2;
      await<0>(scores_);  // No accumulator may change while a product runs.
      settled_.add_to(out_, settled_memory());
      finish_rows(factors, softmax_, {out_[ones], out_[ones + 2]}, rows_of(item));
    } else {
      finish_rows(factors, softmax_, {softmax_.sum(0), softmax_.sum(1)}, rows_of(item));
    }
    shared_.output_free[group_].wait(item % 2);
    write_fragment(shared_.outputs[group_ % P.outputs()], first_row_in_group(), out_, factors);
    arrive_at(output_barrier(group_), group_threads + warp_threads);
  }

  OCTAVO_DEVICE void take_turn() const {
    if constexpr (P.take_turns) sync_at(turn_barrier(group_), 2 * group_threads);
  }

  OCTAVO_DEVICE void pass_turn() const {
    if constexpr (P.take_turns) arrive_at(turn_barrier((group_ + 1) % P.groups), 2 * group_threads);
  }

  OCTAVO_DEVICE void skip_turn() const {
    take_turn();
    pass_turn();
  }

  const Arguments& args_;
  Shared<P>& shared_;
  const int warp_;
  const int group_;

  uint32_t item_ = 0;
  Cursor<P.query_stages> query_slot_;
  Cursor<P.key_stages> key_slot_;
  Cursor<P.value_stages> value_slot_;

  int tiles_left_;
  int skipped_tiles_;
  int first_key_;  // Of the tile in scores_.
  Range plain_keys_;
  bool out_started_;  // Else the next product overwrites out_.

  Optional<P.query_in_registers, PackedFragment<P.dtype, P.head_dim>> query_;
  Fragment<P.keys> scores_;
  PackedFragment<P.dtype, P.keys> weights_;
  Fragment<P.out_columns()> out_;
  Optional<P.float8(), SettledSum<P.out_columns()>> settled_;
  OnlineSoftmax<P.dtype, P.keys> softmax_;
};

}  // namespace octavo::attention::cuda::hopper
