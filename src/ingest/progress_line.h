// A run's progress on a terminal: files done, pages a second, time left.
#pragma once

#include <cstdint>
#include <string>

#include "base/terminal.h"
#include "octavo/ingest.h"

namespace octavo::ingestion {

// "12.5 pages/s".
std::string rate_text(int64_t pages, double seconds);

// Serves as IngestOptions::on_progress.
class ProgressLine {
 public:
  explicit ProgressLine(ProgressBar& bar) : bar_(&bar) {}
  void operator()(const IngestReport& report);

 private:
  ProgressBar* bar_;
  double first_seconds_ = -1;  // Rates count from here, so that a download does not skew them.
};

}  // namespace octavo::ingestion
