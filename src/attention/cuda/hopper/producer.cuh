// The warps that find work, bring its inputs into shared memory, and take its results out.
#pragma once

#include "attention/cuda/hopper/float8.cuh"
#include "attention/cuda/hopper/plan.cuh"

namespace octavo::attention::cuda::hopper {

// Empty for a group whose rows lie before the sequence.
OCTAVO_DEVICE TokenSpan query_span(const Work& work, int group) {
  const Sequence& sequence = work.sequence;
  const int query = work.first_row + group * group_rows;
  return {sequence.batch, work.head, sequence.first_query + query,
          query < 0 ? 0 : sequence.queries - query};
}

// Tiles are visited from the last to the first, so that masked ones come first when causal.
OCTAVO_DEVICE TokenSpan key_span(const Work& work, int first_key) {
  const Sequence& sequence = work.sequence;
  return {sequence.batch, work.key_head, sequence.first_key + first_key, sequence.keys - first_key};
}

template <Plan P>
OCTAVO_DEVICE void prefetch_inputs(const Arguments& args, const Work& work) {
  using S = Shared<P>;
#pragma unroll 1
  for (int group = 0; group < P.groups && (args.prefetch & 1); ++group) {
    prefetch_tile<typename S::QueryTile>(args.query, query_span(work, group));
  }
  if (args.prefetch & 2) {
    const TokenSpan span = key_span(work, work.keys.begin + (work.tiles - 1) * P.keys);
    prefetch_tile<typename S::KeyTile>(args.key, span);
    prefetch_tile<typename S::ValueTile>(args.value, span);
  }
}

// Run by one thread. Groups that share a buffer get it in turn.
template <Plan P>
OCTAVO_DEVICE void store_outputs(const Arguments& args, Shared<P>& shared, const Work& work,
                                 uint32_t item) {
#pragma unroll 1
  for (int group = 0; group < P.groups; ++group) {
    shared.output_filled[group].wait(item % 2);
    fence_async_proxy();
    store_tile(shared.outputs[group % P.outputs()], args.out, query_span(work, group));
    shared.output_free[(group + P.outputs()) % P.groups].arrive();
  }
}

// Run by a whole warp. An item's record is free again once its results are out.
template <Plan P>
OCTAVO_DEVICE void deal_and_collect(const Arguments& args, Shared<P>& shared) {
  Scheduler<P.rows(), group_rows, P.keys> scheduler(args.problem, args.schedule);
  if (lane() < P.outputs()) shared.output_free[lane()].arrive();
  uint32_t dealt = 0;
  bool more = true;
  for (uint32_t item = 0;; ++item) {
    for (; more && dealt < item + args.items_in_hand; ++dealt) {
      Work& work = shared.works.record(dealt);
      more = scheduler.next(work);
      if (elect_one()) {
        shared.works.publish(dealt);
        if (more && dealt > 0) prefetch_inputs<P>(args, work);
      }
    }
    if (!more && item + 1 == dealt) return;
    if (elect_one()) store_outputs(args, shared, shared.works.record(item), item);
    __syncwarp();
  }
}

// Calls visit(work, span, is_first) for every tile of keys that this block needs.
template <Plan P, class Visitor>
OCTAVO_DEVICE void for_each_key_tile(Shared<P>& shared, Visitor visit) {
  for (uint32_t item = 0;; ++item) {
    const Work& work = shared.works.wait(item);
    const int tiles = work.tiles;
    if (tiles == 0) return;
    TokenSpan span = key_span(work, work.keys.begin + (tiles - 1) * P.keys);
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
      visit(work, span, tile == 0);
      span.first -= P.keys;
      span.count += P.keys;
    }
  }
}

template <class Tile, int Stages>
OCTAVO_DEVICE void load_next(Tile (&tiles)[Stages], Ring<Stages>& ring, Cursor<Stages>& place,
                             const TensorMap& map, const TokenSpan& span, int cluster_blocks) {
  ring.wait_drained(place);
  if (cluster_blocks == 1) {
    load_tile(tiles[place.stage], map, span, ring.filled[place.stage]);
  } else {
    load_tile_together(tiles[place.stage], map, span, ring.filled[place.stage]);
  }
  place.advance();
}

template <Plan P>
OCTAVO_DEVICE void load_queries(const Arguments& args, Shared<P>& shared, const Work& work,
                                Cursor<P.query_stages>& place) {
#pragma unroll 1
  for (int group = 0; group < P.groups; ++group) {
    auto own = place;
    load_next(shared.queries[group], shared.query_rings[group], own, args.query,
              query_span(work, group), 1);
  }
  place.advance();
}

// A block must outlive its neighbour's last arrivals.
template <int Stages>
OCTAVO_DEVICE void wait_until_empty(Ring<Stages>& ring, Cursor<Stages> place) {
  for (int stage = 0; stage < Stages; ++stage, place.advance()) ring.wait_drained(place);
}

// Run by one thread. In float8 it loads the values too, which leaves two warps to transpose them.
template <Plan P>
OCTAVO_DEVICE void stream_queries_and_keys(const Arguments& args, Shared<P>& shared) {
  prefetch_map(args.key);
  prefetch_map(args.query);
  Cursor<P.query_stages> query;
  Cursor<P.key_stages> key;
  Cursor<P.value_stages> value;
  for_each_key_tile(shared, [&](const Work& work, const TokenSpan& span, bool is_first) {
    constexpr bool query_first = P.query_in_registers || P.query_stages > 1;
    if (is_first && query_first) load_queries(args, shared, work, query);
    load_next(shared.keys, shared.key_ring, key, args.key, span, args.cluster_blocks);
    if (is_first && !query_first) load_queries(args, shared, work, query);
    if constexpr (P.float8()) {
      load_next(shared.values, shared.untransposed_ring, value, args.value, span, 1);
    }
  });
  wait_until_empty(shared.key_ring, key);
}

// Run by one thread.
template <Plan P>
OCTAVO_DEVICE void stream_values(const Arguments& args, Shared<P>& shared) {
  prefetch_map(args.value);
  Cursor<P.value_stages> place;
  for_each_key_tile(shared, [&](const Work&, const TokenSpan& span, bool) {
    load_next(shared.values, shared.value_ring, place, args.value, span, args.cluster_blocks);
  });
  wait_until_empty(shared.value_ring, place);
}

// Run by a whole warp.
template <Plan P>
OCTAVO_DEVICE void transpose_values(Shared<P>& shared, int transposer) {
  constexpr int share = P.keys / transposer_warps;
  if (transposer == 0) {
    for (auto& tile : shared.transposed) fill_rows_with_ones(tile, P.value_dim);
  }
  Cursor<P.value_stages> place;
  for_each_key_tile(shared, [&](const Work&, const TokenSpan&, bool) {
    shared.untransposed_ring.wait_filled(place);
    shared.value_ring.wait_drained(place);
#pragma unroll 1
    for (int key = transposer * share; key < (transposer + 1) * share; key += 32) {
      transpose_32_rows(shared.transposed[place.stage], shared.values[place.stage], key);
    }
    fence_async_proxy();
    __syncwarp();
    if (lane() == 0) {
      shared.value_ring.filled[place.stage].arrive();
      shared.untransposed_ring.drained[place.stage].arrive();
    }
    place.advance();
  });
}

template <Plan P>
OCTAVO_DEVICE void produce(const Arguments& args, Shared<P>& shared, int warp) {
  if (warp == 0) {
    deal_and_collect(args, shared);
  } else if (warp == 1) {
    if (elect_one()) stream_queries_and_keys(args, shared);
  } else if constexpr (P.float8()) {
    transpose_values(shared, warp - 2);
  } else if (warp == 2) {
    if (elect_one()) stream_values(args, shared);
  }
}

}  // namespace octavo::attention::cuda::hopper
