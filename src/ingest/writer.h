// The one writer of an output folder.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/files.h"
#include "ingest/catalog.h"
#include "ingest/kept_files.h"
#include "queue/log.h"

namespace octavo::ingestion {

// A change writes its parts and stages its kept files, then appends its record to the commit log,
// then replaces the manifest, and last removes the parts that it retired and publishes the kept
// files. The record alone decides; opening finishes the other steps or takes them back.
class Writer {
 public:
  // Creates `out` or carries on in it. Throws Code::busy while another Writer has it.
  explicit Writer(const fs::path& out);

  const fs::path& folder() const { return out_; }
  const Catalog& catalog() const { return catalog_; }

  void commit(const Commit& commit);

  // Each is one commit. A document takes the place of the one that has its source, if there is one.
  void store(std::span<const EmbeddedDocument> documents);
  void rearrange(const Rearrangement& rearrangement, const std::stop_token& stop = {});

  // Merges small parts, and shortens the commit log once most of it is out of date.
  void tidy(const std::stop_token& stop = {});

  void list_failures(std::span<const Problem> failures);

 private:
  KeptFiles kept_files() const;
  void draft_and_commit(const std::function<void(Commit&)>& draft);
  void retire(const std::set<std::string>& sources, Commit& commit, const std::stop_token& stop);
  void repack(const std::set<std::string>& parts, Commit& commit, const std::stop_token& stop);
  void restate_log();
  void remove_dead_parts() const;

  const fs::path out_;
  Catalog catalog_;
  int64_t logged_entries_ = 0;
  std::unique_ptr<queue::Log> log_;
};

}  // namespace octavo::ingestion
