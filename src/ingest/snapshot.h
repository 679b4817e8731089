// Reading an output folder, whether or not it is being written.
#pragma once

#include <cstdint>
#include <vector>

#include "ingest/parts.h"
#include "ingest/records.h"

namespace octavo::ingestion {

inline fs::path manifest_path(const fs::path& out) { return out / "manifest.json"; }
inline fs::path failures_path(const fs::path& out) { return out / "failed.jsonl"; }
inline fs::path commits_path(const fs::path& out) { return out / "commits"; }
inline fs::path incoming_path(const fs::path& out) { return out / ".incoming"; }
inline fs::path parsed_path(const fs::path& out) { return out / "parsed"; }
inline fs::path staging_path(const fs::path& out) { return out / ".staged"; }
inline fs::path queue_path(const fs::path& out) { return out / "queue"; }

Manifest read_manifest(const fs::path& out);
std::vector<Problem> read_failures(const fs::path& out);

// The live rows at one moment. They stay readable whatever the writer does next.
struct Snapshot {
  Manifest manifest;
  std::vector<MappedPart> parts;
};

Snapshot take_snapshot(const fs::path& out);

struct Status {
  Manifest manifest;
  uint64_t waiting = 0;
  std::vector<Problem> failures;
};

Status read_status(const fs::path& out);

}  // namespace octavo::ingestion
