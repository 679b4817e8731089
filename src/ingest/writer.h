// The one writer of an output folder.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "ingest/catalog.h"
#include "ingest/parts.h"
#include "queue/log.h"

namespace octavo::ingestion {

// A change writes its parts, then its record in the commit log, then the manifest, and last
// removes the parts that it retired. The record alone decides; opening finishes the other steps or
// takes them back.
class Writer {
 public:
  // Creates `out` or carries on in it. Throws Code::busy while another Writer has it.
  explicit Writer(const fs::path& out);

  const fs::path& folder() const { return out_; }
  const Catalog& catalog() const { return catalog_; }

  void commit(const Commit& commit);

  // Each document takes the place of the one that has its source, if there is one.
  void store(std::span<const EmbeddedDocument> documents);

  void list_failures(std::span<const Problem> failures);

 private:
  void add_part(std::vector<StoredDocument> documents, std::span<const Rows> rows, Commit& commit);
  void rewrite_part(const std::string& name, Commit& commit);
  void remove_dead_parts() const;

  const fs::path out_;
  Catalog catalog_;
  std::unique_ptr<queue::Log> log_;
};

}  // namespace octavo::ingestion
