#include "ingest/snapshot.h"

#include "base/error.h"
#include "octavo/queue.h"

namespace octavo::ingestion {
namespace {

constexpr const char* run_again = "run `octavo ingest` on its files again";

std::vector<MappedPart> map_parts(const fs::path& out, const Manifest& manifest) {
  std::vector<MappedPart> parts;
  parts.reserve(manifest.parts.size());
  for (const Part& part : manifest.parts) {
    parts.emplace_back(out, part, manifest.settings->dimension);
  }
  return parts;
}

}  // namespace

Manifest read_manifest(const fs::path& out) {
  const fs::path path = manifest_path(out);
  std::error_code failure;
  if (!fs::exists(path, failure) && !failure) {
    throw Error{Code::not_found,
                concat(out, is_present(out) ? " has no manifest.json" : " does not exist"),
                "give the folder that `octavo ingest -o` wrote"};
  }
  Manifest manifest = manifest_from(read_file(path), path.native());
  for (const Part& part : manifest.parts) {
    if (!is_part_name(part.name) || !manifest.settings || manifest.settings->dimension <= 0) {
      throw Error{Code::damaged, concat(path, " has been altered"), run_again};
    }
  }
  return manifest;
}

std::vector<Problem> read_failures(const fs::path& out) {
  const fs::path path = failures_path(out);
  return is_present(path) ? failures_from(read_file(path), path.native()) : std::vector<Problem>{};
}

Snapshot take_snapshot(const fs::path& out) {
  for (Manifest manifest = read_manifest(out);;) {
    try {
      return {manifest, map_parts(out, manifest)};
    } catch (const Error& error) {
      // The writer removes a retired part only after it has replaced the manifest.
      Manifest newer = read_manifest(out);
      if (to_bytes(newer) == to_bytes(manifest)) {
        throw Error{error.code(), error.cause(), error.code() == Code::io ? "" : run_again};
      }
      manifest = std::move(newer);
    }
  }
}

Status read_status(const fs::path& out) {
  Status status{read_manifest(out), 0, read_failures(out)};
  if (is_present(queue_path(out))) {
    const QueueCounts counts = inspect_queue(queue_path(out), 0).counts;
    status.waiting = counts.ready + counts.leased + counts.delayed;
  }
  return status;
}

}  // namespace octavo::ingestion
