// Why a document's file is not among a run's inputs.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "ingest/catalog.h"
#include "ingest/inputs.h"

namespace octavo::ingestion {

// True only if the system says that nothing is there, or a folder. A file in a folder that cannot
// be read is not missing.
bool is_missing(const fs::path& file);

// The nearest of the folders above `path` that exists, or a dead link in its place.
fs::path nearest_folder(const fs::path& path);

// Judges files that are missing.
class Absences {
 public:
  Absences(const Catalog& catalog, const Survey& survey);

  // Whether it lay on a file system that is no longer mounted there.
  bool is_unmounted(const fs::path& path) const;

  // Whether the run has looked where it lay, and that place is in order.
  bool is_deleted(const fs::path& path) const;

 private:
  const Survey& survey_;
  std::vector<std::string> lost_mounts_;  // Each ends with a slash.
};

}  // namespace octavo::ingestion
