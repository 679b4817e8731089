#include "ingest/npy.h"

#include <bit>

#include "base/error.h"

namespace octavo::ingestion {

std::string npy_header(size_t rows, size_t columns) {
  static_assert(std::endian::native == std::endian::little);
  constexpr size_t lead_bytes = 10;  // The mark, the version, and the length of what follows.
  std::string header =
      concat("\x93NUMPY\x01", '\0', char{npy_header_bytes - lead_bytes}, '\0',
             "{'descr': '<f4', 'fortran_order': False, 'shape': (", rows, ", ", columns, "), }");
  header.resize(npy_header_bytes - 1, ' ');
  return header + '\n';
}

}  // namespace octavo::ingestion
