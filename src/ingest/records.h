// Everything that an output folder stores, as plain data and as bytes. docs/ingest-format.md
// specifies the bytes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "octavo/ingest.h"

namespace octavo::ingestion {

// What shaped a folder's chunks and vectors, and so must stay the same for all of them.
struct Settings {
  std::string model;  // A name, or a folder's absolute path.
  std::string revision;
  std::string precision;
  int dimension = 0;
  int chunk_tokens = 0;
  std::map<std::string, std::string> parsing;
  std::string query_prefix;
  std::string passage_prefix;
  int model_tokens = 0;  // The most that chunk_tokens could be.
  int overlap = 0;
  std::string keep;  // "md", "json" or empty.

  bool operator==(const Settings&) const = default;
};

// Where a file was last seen, and how to tell without reading it that it has not changed.
struct Sighting {
  std::string source;
  std::string path;
  uint64_t size_bytes = 0;
  int64_t modified_ns = 0;

  bool operator==(const Sighting&) const = default;
};

struct StoredDocument {
  Sighting file;
  std::string hash;  // Of the file's bytes, or of those of the PDF that it was kept from.
  std::string part;  // Empty when it has no rows.
  int64_t first_row = 0;
  int64_t rows = 0;
  int pages = 0;
  int ocr_pages = 0;
  int textless_pages = 0;
};

// A document on its way to the writer, who fills in its part and first row.
struct EmbeddedDocument {
  StoredDocument entry;
  std::string lines;
  std::vector<float> vectors;
  int64_t tokens = 0;
  std::vector<Warning> warnings;
  std::string kept;  // Its file for OUT/parsed.
};

struct Part {
  std::string name;
  int64_t rows = 0;
  uint64_t chunks_bytes = 0;
};

// One record of the commit log. Its members take effect in this order, all or none.
struct Commit {
  std::optional<Settings> settings;
  std::vector<std::string> retired_documents;
  std::vector<std::string> retired_parts;  // With the documents in them.
  std::vector<Part> parts;
  std::vector<StoredDocument> documents;
  std::vector<Sighting> sightings;
  std::vector<std::string> mounts;  // Mount points that inputs were found below.
};

struct Totals {
  int64_t documents = 0;
  int64_t pages = 0;
  int64_t chunks = 0;
  int64_t ocr_documents = 0;
  int64_t ocr_pages = 0;
  int64_t textless_pages = 0;
};

struct Manifest {
  std::optional<Settings> settings;  // Absent until a model has been loaded.
  Totals totals;
  std::vector<Part> parts;
};

// The readers throw Code::damaged, or Code::mismatch for another program's or release's bytes.
// `origin` names the bytes in those errors.
std::string to_bytes(const Commit& commit);
Commit commit_from(std::string_view bytes, std::string_view origin);

std::string to_bytes(const Manifest& manifest);
Manifest manifest_from(std::string_view bytes, std::string_view origin);

// Between the processes of one run, and never kept.
std::string to_bytes(const Settings& settings);
Settings settings_from(std::string_view bytes);
std::string to_bytes(const EmbeddedDocument& document);
EmbeddedDocument document_from(std::string_view bytes, std::string_view origin);

// A line ends with its line feed.
std::string to_line(const Chunk& chunk);
std::string to_line(const Hit& hit);
Chunk chunk_from(std::string_view line, std::string_view origin);

// What the ids of a document's chunks begin with. The chunk's number follows.
std::string id_stem(const StoredDocument& document);

// A document's lines, with the ids and the source of another that has the same contents.
std::string lines_for(const StoredDocument& document, std::string_view lines,
                      std::string_view origin);

// The bytes of a chunk's line that give its source, found without parsing. Empty if it lacks them.
std::string_view source_field(std::string_view line);

std::string to_line(const Problem& failure);
std::vector<Problem> failures_from(std::string_view lines, std::string_view origin);

}  // namespace octavo::ingestion
