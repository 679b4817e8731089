// The warps that find work and bring its queries, keys and values into shared memory.
#pragma once

#include "attention/cuda/hopper/plan.cuh"

namespace octavo::attention::cuda::hopper {

template <Plan P>
OCTAVO_DEVICE void load_queries(const Arguments& args, Shared<P>& shared, const Work& work,
                                Cursor<P.query_stages> place) {
  // Queries that stay in shared memory leave their successors little time to arrive.
  if constexpr (!P.query_in_registers) {
#pragma unroll 1
    for (int group = 0; group < P.groups; ++group) {
      prefetch_tile<typename Shared<P>::QueryTile>(args.query, query_span(work, group * group_rows));
    }
  }
#pragma unroll 1
  for (int group = 0; group < P.groups; ++group) {
    auto& ring = shared.query_rings[group];
    ring.wait_drained(place);
    load_tile(shared.queries[group][place.stage], args.query, query_span(work, group * group_rows),
              ring.filled[place.stage]);
  }
}

// Run by a whole warp.
template <Plan P>
OCTAVO_DEVICE void deal_work(const Arguments& args, Shared<P>& shared) {
  Scheduler<P.rows(), P.keys> scheduler(args.problem, args.schedule);
  Cursor<P.query_stages> query_place;
  for (Cursor<P.work_stages> place;; place.advance(), query_place.advance()) {
    shared.work_ring.wait_drained(place);
    const Work work = scheduler.next();
    if (elect_one()) {
      shared.works[place.stage] = work;
      shared.work_ring.filled[place.stage].arrive();
      if (work.tiles != 0) load_queries(args, shared, work, query_place);
    }
    __syncwarp();
    if (work.tiles == 0) return;
  }
}

// Calls `visit` with every tile of keys that this block needs, each item's last tile first.
template <Plan P, class Visitor>
OCTAVO_DEVICE void for_each_key_tile(Shared<P>& shared, Visitor visit) {
  for (Cursor<P.work_stages> place;; place.advance()) {
    shared.work_ring.wait_filled(place);
    const Work& work = shared.works[place.stage];
    const int tiles = work.tiles;
    if (tiles == 0) return;
    const int first_key = work.sequence.first_key;
    TokenSpan span{work.sequence.batch, work.key_head, first_key + work.keys.begin + tiles * P.keys,
                   first_key + work.keys.end};
    shared.work_ring.drained[place.stage].arrive();
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
      span.first -= P.keys;
      visit(span);
    }
  }
}

// Run by one thread, for keys or for values.
template <Plan P, class Tile, int Stages>
OCTAVO_DEVICE void stream_tiles(const Arguments& args, Shared<P>& shared, const CUtensorMap& map,
                                Tile (&tiles)[Stages], Ring<Stages>& ring) {
  prefetch_map(map);
  Cursor<Stages> place;
  for_each_key_tile(shared, [&](const TokenSpan& span) {
    ring.wait_drained(place);
    if (args.cluster_blocks == 1) {
      load_tile(tiles[place.stage], map, span, ring.filled[place.stage]);
    } else {
      load_tile_together(tiles[place.stage], map, span, ring.filled[place.stage]);
    }
    place.advance();
  });
  // The block must outlive its neighbour's last arrivals here.
  for (int stage = 0; stage < Stages; ++stage, place.advance()) ring.wait_drained(place);
}

template <Plan P>
OCTAVO_DEVICE void produce(const Arguments& args, Shared<P>& shared, int warp) {
  if (warp == 0) {
    prefetch_map(args.query);
    deal_work(args, shared);
  } else if (warp == 1) {
    if (elect_one()) stream_tiles(args, shared, args.key, shared.keys, shared.key_ring);
  } else if (warp == 2) {
    if (elect_one()) stream_tiles(args, shared, args.value, shared.values, shared.value_ring);
  }
}

}  // namespace octavo::attention::cuda::hopper
