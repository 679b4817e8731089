// OUT/parsed: a file for each document, which follows the commits.
#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "ingest/catalog.h"

namespace octavo::ingestion {

// A commit's files are staged before its record is written, and published after it. Publishing may
// be repeated, which is how the next writer finishes it.
class KeptFiles {
 public:
  // With an empty format nothing is kept.
  KeptFiles(fs::path out, std::string format) : out_(std::move(out)), format_(std::move(format)) {}

  fs::path path_of(const std::string& source) const;

  // Without a text, the document is to have no file.
  void stage(const StoredDocument& document, std::optional<std::string_view> text) const;
  void stage_copy(const StoredDocument& document, const std::string& from_source) const;
  void sync_staged() const;

  // `catalog` has the commit applied.
  void publish(const Commit& commit, const Catalog& catalog) const;
  void drop_staged() const;

 private:
  fs::path out_;
  std::string format_;
};

}  // namespace octavo::ingestion
