#include "ingest/fingerprint.h"

#include <fmt/core.h>
#define XXH_STATIC_LINKING_ONLY  // For a state on the stack.
#include <xxhash.h>

#include <chrono>
#include <vector>

#include "base/error.h"
#include "base/files.h"

namespace octavo::ingestion {
namespace {

std::string digits_of(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

Sighting sight(std::string source, const fs::path& path) {
  try {
    if (fs::is_directory(path)) fs::directory_iterator{path};  // Only an unreadable one gets here.
    if (fs::exists(path) && !fs::is_regular_file(path)) {
      throw Error{Code::unsupported, "it is a pipe or a device, which cannot be read twice",
                  "save it as a file"};
    }
    const auto modified = std::chrono::file_clock::to_sys(fs::last_write_time(path));
    return {std::move(source), path, fs::file_size(path),
            std::chrono::nanoseconds{modified.time_since_epoch()}.count()};
  } catch (const fs::filesystem_error& failure) {
    throw system_error("read", "it", failure.code().value());
  }
}

std::string hash_text(std::string_view text) {
  return digits_of(XXH3_128bits(text.data(), text.size()));
}

std::string hash_file(const fs::path& path) {
  File file{path, File::Mode::read};
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  std::vector<char> block(size_t{1} << 16);
  while (const size_t size_bytes = file.read(block.data(), block.size())) {
    XXH3_128bits_update(&state, block.data(), size_bytes);
  }
  return digits_of(XXH3_128bits_digest(&state));
}

}  // namespace octavo::ingestion
