// From a chunk's source back to its PDF.
#pragma once

#include <string>

#include "base/files.h"
#include "ingest/records.h"

namespace octavo::ingestion {

struct OpenSource {
  File pdf;
  Settings settings;  // Of the folder.
};

// Opens no path but the one that `out` records for `source`. Throws Code::not_found if there is
// none or its file is gone, and Code::mismatch if the file's bytes are not those that were
// ingested.
OpenSource open_source(const fs::path& out, const std::string& source);

}  // namespace octavo::ingestion
