// The shape of one forward kernel, its arguments and its shared memory.
#pragma once

#include <type_traits>

#include "attention/cuda/hopper/products.cuh"
#include "attention/cuda/schedule.cuh"

namespace octavo::attention::cuda::hopper {

struct Plan {
  DType dtype;
  int head_dim;  // Smaller dims are padded with zeros as they are loaded.
  int value_dim;
  int groups = 2;  // Of consumer warps, with 64 query rows each.
  int keys = 128;  // In a tile.
  int work_stages = 2;
  int query_stages = 1;
  int key_stages = 2;
  int value_stages = 2;
  bool query_in_registers = false;
  bool staged_output = true;  // Through shared memory and the copy engine.
  bool take_turns = true;
  int early_scores = 0;  // Of a thread's, exponentiated while the last tile's product still runs.
  int poly = 0;
  int producer_registers = 40;

  OCTAVO_HOST_DEVICE constexpr int rows() const { return groups * group_rows; }
  OCTAVO_HOST_DEVICE constexpr int threads() const { return (groups + 1) * group_threads; }
  OCTAVO_HOST_DEVICE constexpr int consumer_warps() const { return groups * group_warps; }
  OCTAVO_HOST_DEVICE constexpr int consumer_registers() const {
    const int at_launch = 65536 / threads() / 8 * 8;
    return (at_launch * (groups + 1) - producer_registers) / groups / 8 * 8;
  }
  OCTAVO_HOST_DEVICE constexpr DType out_dtype() const {
    return dtype == DType::float8_e4m3 ? DType::bfloat16 : dtype;
  }
};

struct Arguments {
  CUtensorMap query;
  CUtensorMap key;
  CUtensorMap value;
  CUtensorMap out;
  Problem problem;
  Schedule schedule;
  int cluster_blocks;  // 2 when neighbouring blocks always need the same keys; else 1.
};

// An item's queries, from one of its rows on.
OCTAVO_DEVICE TokenSpan query_span(const Work& work, int row) {
  const Sequence& sequence = work.sequence;
  return {sequence.batch, work.head, sequence.first_query + work.first_row + row,
          sequence.first_query + sequence.queries};
}

struct Nothing {};

template <bool Present, class T>
using Optional = std::conditional_t<Present, T, Nothing>;

template <Plan P>
struct Shared {
  using QueryTile = Tile<P.dtype, group_rows, P.head_dim>;
  using KeyTile = Tile<P.dtype, P.keys, P.head_dim>;
  using ValueTile = Tile<P.dtype, P.keys, P.value_dim>;
  using OutTile = Tile<P.out_dtype(), warp_rows, P.value_dim>;

  QueryTile queries[P.groups][P.query_stages];
  KeyTile keys[P.key_stages];
  ValueTile values[P.value_stages];
  Optional<P.staged_output, OutTile> outputs[P.consumer_warps()];
  Work works[P.work_stages];

  Ring<P.work_stages> work_ring;
  Ring<P.query_stages> query_rings[P.groups];
  Ring<P.key_stages> key_ring;
  Ring<P.value_stages> value_ring;

  // A reader is a warp. The key and value loaders read the work too.
  OCTAVO_DEVICE void init(int cluster_blocks) {
    work_ring.init(1, P.consumer_warps() + 2);
    for (auto& ring : query_rings) ring.init(1, group_warps);
    key_ring.init(1, P.consumer_warps() * cluster_blocks);
    value_ring.init(1, P.consumer_warps() * cluster_blocks);
  }
};

}  // namespace octavo::attention::cuda::hopper
