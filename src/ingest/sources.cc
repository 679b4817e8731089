#include "ingest/sources.h"

#include "base/error.h"
#include "base/process.h"
#include "ingest/fingerprint.h"
#include "ingest/parsed.h"
#include "ingest/snapshot.h"
#include "queue/log.h"

namespace octavo::ingestion {
namespace {

std::string names_sizes_and_times(const fs::path& folder) {
  std::string state;
  std::error_code ignored;  // Reading the log reports what is wrong with it.
  for (const fs::directory_entry& file : fs::directory_iterator{folder, ignored}) {
    state += concat(file.path(), ' ', file.file_size(ignored), ' ',
                    file.last_write_time(ignored).time_since_epoch().count(), ' ');
  }
  return state;
}

}  // namespace

std::pair<StoredDocument, Settings> Sources::look_up(const std::string& source) {
  const fs::path commits = commits_path(out_);
  const std::lock_guard lock{mutex_};
  if (std::string state = names_sizes_and_times(commits); state.empty() || state != log_state_) {
    Catalog catalog;
    queue::replay(*queue::disk_storage(commits), "commits",
                  [&](std::string_view record, queue::Position) {
                    catalog.apply(commit_from(record, commits.native()));
                  });
    catalog_ = std::move(catalog);
    log_state_ = std::move(state);
  }
  const StoredDocument* const stored = catalog_.named(source);
  if (stored == nullptr || !catalog_.settings()) {
    throw Error{Code::not_found, "the index has no such source", "give the `source` of a hit"};
  }
  return {*stored, *catalog_.settings()};
}

OpenSource Sources::open(const std::string& source) {
  auto [stored, settings] = look_up(source);
  if (is_json(stored.file.path)) {
    throw Error{Code::not_found, "the source was ingested from JSON, not from its PDF",
                "run `octavo ingest` on the PDF"};
  }
  constexpr const char* remedy = "run `octavo ingest` on it again";
  std::error_code ignored;
  if (!fs::is_regular_file(stored.file.path, ignored)) {
    throw Error{Code::not_found, "the source's file is no longer where it was ingested", remedy};
  }
  File pdf{stored.file.path, File::Mode::read};
  if (pdf.size_bytes() != stored.file.size_bytes ||
      hash_file(path_of(pdf.descriptor())) != stored.hash) {
    throw Error{Code::mismatch, "the source's file has changed since it was ingested", remedy};
  }
  return {std::move(pdf), std::move(settings)};
}

}  // namespace octavo::ingestion
