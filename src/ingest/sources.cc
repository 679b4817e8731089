#include "ingest/sources.h"

#include "base/error.h"
#include "base/process.h"
#include "ingest/catalog.h"
#include "ingest/fingerprint.h"
#include "ingest/snapshot.h"
#include "queue/log.h"

namespace octavo::ingestion {

OpenSource open_source(const fs::path& out, const std::string& source) {
  const fs::path commits = commits_path(out);
  Catalog catalog;
  queue::replay(*queue::disk_storage(commits), "commits",
                [&](std::string_view record, queue::Position) {
                  catalog.apply(commit_from(record, commits.native()));
                });
  const StoredDocument* const stored = catalog.named(source);
  if (stored == nullptr || !catalog.settings()) {
    throw Error{Code::not_found, "the index has no such source", "give the `source` of a hit"};
  }
  constexpr const char* remedy = "run `octavo ingest` on it again";
  std::error_code ignored;
  if (!fs::is_regular_file(stored->file.path, ignored)) {
    throw Error{Code::not_found, "the source's file is no longer where it was ingested", remedy};
  }
  File pdf{stored->file.path, File::Mode::read};
  if (pdf.size_bytes() != stored->file.size_bytes ||
      hash_file(path_of(pdf.descriptor())) != stored->hash) {
    throw Error{Code::mismatch, "the source's file has changed since it was ingested", remedy};
  }
  return {std::move(pdf), *catalog.settings()};
}

}  // namespace octavo::ingestion
