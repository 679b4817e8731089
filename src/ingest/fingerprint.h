// Telling whether a file is one that was seen before.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "ingest/records.h"

namespace octavo::ingestion {

// The file as it is now. Throws, without its name, unless it is a regular file.
Sighting sight(std::string source, const std::filesystem::path& path);

// XXH3, as 32 hexadecimal digits.
std::string hash_text(std::string_view text);
std::string hash_file(const std::filesystem::path& path);

}  // namespace octavo::ingestion
