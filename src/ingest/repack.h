// Moving committed documents' rows to new parts. Every row of a live part is live, so that any tool
// can read it; so a part that loses a document is written anew.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ingest/catalog.h"
#include "ingest/parts.h"

namespace octavo::ingestion {

// A part ends with the document that brings it to this size.
inline constexpr int64_t full_part_rows = 8192;

// Writes the documents, whose rows follow one another in `rows`, as one part of the commit.
void add_part(const fs::path& out, std::vector<StoredDocument> documents,
              std::span<const Rows> rows, int dimension, Commit& commit);

// Adds parts and their documents to a commit. It holds one old part and one new part at a time, so
// give it the documents part by part.
class Repacker {
 public:
  Repacker(const fs::path& out, const Catalog& catalog, Commit& commit)
      : out_(out), catalog_(catalog), commit_(commit) {}

  // The rows of `document`, as those of `file`.
  void add(const StoredDocument& document, const Sighting& file);
  void flush();

 private:
  const fs::path& out_;
  const Catalog& catalog_;
  Commit& commit_;

  std::string old_name_;
  std::optional<MappedPart> old_;
  std::vector<size_t> line_starts_;

  std::vector<StoredDocument> documents_;
  std::string lines_;
  std::vector<float> vectors_;
};

// Small parts that are worth making one, or none. Together they are at least twice the largest, so
// merging writes a row at most 11 times; and it leaves at most 16 small parts.
std::vector<std::string> parts_to_merge(std::vector<Part> parts);

}  // namespace octavo::ingestion
