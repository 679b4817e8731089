// NumPy's file format, for a row-major matrix of float32.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace octavo::ingestion {

// Its length is the same for every shape, and keeps the rows aligned.
inline constexpr size_t npy_header_bytes = 128;

std::string npy_header(size_t rows, size_t columns);

inline std::string_view bytes_of(std::span<const float> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace octavo::ingestion
