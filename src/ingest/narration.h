// What a person is told of a run, by the native command and by Python's alike.
#pragma once

#include <filesystem>
#include <string>

#include "base/terminal.h"
#include "octavo/ingest.h"

namespace octavo::ingestion {

// Downloads, and then files done, pages a second and the time left.
void show_progress(ProgressBar& bar, IngestOptions& options);

// A line for each failure and each warning.
void print_problems(ProgressBar& bar, IngestOptions& options);

std::string summary(const IngestReport& report, const std::filesystem::path& out);

}  // namespace octavo::ingestion
