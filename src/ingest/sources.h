// From a chunk's source back to its PDF.
#pragma once

#include <mutex>
#include <string>
#include <utility>

#include "base/files.h"
#include "ingest/catalog.h"

namespace octavo::ingestion {

struct OpenSource {
  File pdf;
  Settings settings;  // Of the folder.
};

// It reads the commit log again only when that has changed. Thread-safe.
class Sources {
 public:
  explicit Sources(fs::path out) : out_(std::move(out)) {}

  // Opens no path but the one that the folder records for `source`. Throws Code::not_found if there
  // is none or its file is gone, and Code::mismatch if the file's bytes are not those that were
  // ingested.
  OpenSource open(const std::string& source);

 private:
  std::pair<StoredDocument, Settings> look_up(const std::string& source);

  const fs::path out_;
  std::mutex mutex_;
  std::string log_state_;  // From before the catalog was read.
  Catalog catalog_;
};

}  // namespace octavo::ingestion
