// From one file to all that the folder will hold of it, but for the vectors' values.
#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

#include "ingest/records.h"
#include "octavo/encoder.h"
#include "octavo/parse.h"

namespace octavo::ingestion {

struct PreparedDocument {
  EmbeddedDocument document;
  std::vector<std::string> texts;  // One for each row.
  std::vector<int> tokens;         // Likewise.
};

// The file is a PDF, or by its name a parsed document's JSON. Throws Code::busy if it changed while
// it was being read.
PreparedDocument prepare(const std::filesystem::path& path, const std::string& source,
                         const ParseOptions& options, const Encoder& encoder,
                         const Settings& settings, const std::stop_token& stop);

// For a file that has been parsed. Of `known`, the source and the hash count.
PreparedDocument prepare(Document parsed, const StoredDocument& known, const Encoder& encoder,
                         const Settings& settings);

// For another file with the same contents.
EmbeddedDocument copy_for(const Sighting& file, EmbeddedDocument document,
                          const Settings& settings);

}  // namespace octavo::ingestion
