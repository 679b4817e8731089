#include "ingest/cosine.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "attention/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ingest/cosine.cc"
#include <hwy/foreach_target.h>  // Before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace octavo::ingestion::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A core fetches half as much again from four distant places as from one (AMD Zen 3).
constexpr size_t streams = 4;

// Not every model's vectors have length 1. Memory sets the pace, so the lengths cost nothing.
void scan_rows(const float* query, float query_squares, size_t dimension, const float* values,
               size_t rows, float* scores) {
  const hn::ScalableTag<float> tag;
  const size_t lanes = hn::Lanes(tag);
  const size_t stream_rows = (rows + streams - 1) / streams;
  for (size_t step = 0; step < stream_rows; ++step) {
    // A stream that has run out does the last row again.
    const auto row_of = [&](size_t stream) {
      return std::min(stream * stream_rows + step, rows - 1);
    };
    hn::Vec<decltype(tag)> product_lanes[streams];
    hn::Vec<decltype(tag)> square_lanes[streams];
#pragma GCC unroll streams
    for (size_t stream = 0; stream < streams; ++stream) {
      product_lanes[stream] = square_lanes[stream] = hn::Zero(tag);
    }
    size_t at = 0;
    for (; at + lanes <= dimension; at += lanes) {
#pragma GCC unroll streams
      for (size_t stream = 0; stream < streams; ++stream) {
        const auto some = hn::LoadU(tag, values + row_of(stream) * dimension + at);
        product_lanes[stream] = hn::MulAdd(some, hn::LoadU(tag, query + at), product_lanes[stream]);
        square_lanes[stream] = hn::MulAdd(some, some, square_lanes[stream]);
      }
    }
#pragma GCC unroll streams
    for (size_t stream = 0; stream < streams; ++stream) {
      const float* row = values + row_of(stream) * dimension;
      float products = hn::GetLane(hn::SumOfLanes(tag, product_lanes[stream]));
      float squares = hn::GetLane(hn::SumOfLanes(tag, square_lanes[stream]));
      for (size_t rest = at; rest < dimension; ++rest) {
        products += row[rest] * query[rest];
        squares += row[rest] * row[rest];
      }
      const float cosine = products / std::sqrt(squares * query_squares);
      scores[row_of(stream)] = std::isfinite(cosine) ? cosine : 0;
    }
  }
}

}  // namespace octavo::ingestion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo::ingestion {

HWY_EXPORT(scan_rows);

void cosines(std::span<const float> query, std::span<const float> rows, float* scores) {
  const float squares = std::inner_product(query.begin(), query.end(), query.begin(), 0.0F);
  const auto scan = HWY_DYNAMIC_DISPATCH(scan_rows);
  scan(query.data(), squares, query.size(), rows.data(), rows.size() / query.size(), scores);
}

}  // namespace octavo::ingestion
#endif
