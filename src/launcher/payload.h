// The files that scripts/releasing/one_file.py appends to the launcher:
//
//   launcher | a zstd frame for each file | index | the index's bytes, as 8 digits | "\noctavo1"
//
// The index is text: the key, then "BYTES PACKED_BYTES PATH" for each file. The first is the
// program. Launcher and payload are always made together, so the layout may change.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace octavo::launcher {

struct CarriedFile {
  fs::path path;  // Relative.
  uint64_t size_bytes = 0;
  std::string_view packed;
};

struct Payload {
  std::string key;  // A hash of the files' names and contents.
  std::vector<CarriedFile> files;
};

// The result points into `executable`. Both throw Code::damaged.
Payload read_payload(std::string_view executable);
std::string contents_of(const CarriedFile& file);

}  // namespace octavo::launcher
