#include "ingest/cosine.h"

#include <cmath>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ingest/cosine.cc"
#include <hwy/foreach_target.h>  // Before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace octavo::ingestion::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Not every model's vectors have length 1. Memory sets the pace, so the lengths cost nothing.
void scan_rows(const float* query, float query_squares, size_t dimension, const float* row,
               size_t rows, float* scores) {
  const hn::ScalableTag<float> tag;
  const size_t lanes = hn::Lanes(tag);
  for (size_t index = 0; index < rows; ++index, row += dimension) {
    auto product_lanes = hn::Zero(tag);
    auto square_lanes = hn::Zero(tag);
    size_t at = 0;
    for (; at + lanes <= dimension; at += lanes) {
      const auto values = hn::LoadU(tag, row + at);
      product_lanes = hn::MulAdd(values, hn::LoadU(tag, query + at), product_lanes);
      square_lanes = hn::MulAdd(values, values, square_lanes);
    }
    float products = hn::GetLane(hn::SumOfLanes(tag, product_lanes));
    float squares = hn::GetLane(hn::SumOfLanes(tag, square_lanes));
    for (; at < dimension; ++at) {
      products += row[at] * query[at];
      squares += row[at] * row[at];
    }
    const float cosine = products / std::sqrt(squares * query_squares);
    scores[index] = std::isfinite(cosine) ? cosine : 0;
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
