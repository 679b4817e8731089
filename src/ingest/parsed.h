// A parsed document as a file: what --keep saves, and what ingest reads in place of a PDF.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "octavo/parse.h"

namespace octavo::ingestion {

// The PDF that a document came from.
struct Origin {
  std::string source;
  std::string hash;
};

// In the format "md", or "json", which also tells the origin.
std::string kept_text(const Document& document, const Origin& origin, std::string_view format);

// Kept text as it would be for another source. Nothing if it is not as kept_text left it.
std::optional<std::string> kept_text_for(const std::string& source, std::string text,
                                         std::string_view format);

// By its name alone.
bool is_json(const fs::path& path);

// By its first bytes. False if it cannot be read.
bool opens_as_document(const fs::path& path);

// These throw without the file's name.
std::string read_json(const fs::path& path, const ParseLimits& limits);
Document document_in(std::string_view json);

// The source is empty unless kept_text made the JSON. The hash is the PDF's only while the JSON is
// also unedited, and else its own, so that an edit counts as a change.
Origin origin_of(std::string_view json);

}  // namespace octavo::ingestion
