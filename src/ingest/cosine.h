#pragma once

#include <span>

namespace octavo::ingestion {

// The cosine of `query` to each row of `rows`, into `scores`. It is 0 where either is all zeros.
void cosines(std::span<const float> query, std::span<const float> rows, float* scores);

}  // namespace octavo::ingestion
