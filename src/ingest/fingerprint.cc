#include "ingest/fingerprint.h"

#include <fmt/core.h>
#include <sys/stat.h>
#define XXH_STATIC_LINKING_ONLY  // For a state on the stack.
#include <xxhash.h>

#include <cerrno>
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
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) throw system_error("read", "it", errno);
  if (S_ISDIR(status.st_mode)) {  // Only an unreadable one gets here.
    std::error_code failure;
    const fs::directory_iterator listing{path, failure};
    throw system_error("read", "it", failure ? failure.value() : EISDIR);
  }
  if (!S_ISREG(status.st_mode)) {
    throw Error{Code::unsupported, "it is a pipe or a device, which cannot be read twice",
                "save it as a file"};
  }
  const auto modified = std::chrono::seconds{status.st_mtim.tv_sec} +
                        std::chrono::nanoseconds{status.st_mtim.tv_nsec};
  return {std::move(source), path, static_cast<uint64_t>(status.st_size), modified.count()};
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
