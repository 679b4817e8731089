#include "ingest/progress_line.h"

#include <fmt/core.h>

#include "base/error.h"

namespace octavo::ingestion {

std::string rate_text(int64_t pages, double seconds) {
  const double rate = static_cast<double>(pages) / seconds;
  return fmt::format("{:.{}f} pages/s", rate, rate < 100 ? 1 : 0);
}

void ProgressLine::operator()(const IngestReport& report) {
  if (first_seconds_ < 0) first_seconds_ = report.seconds;
  const double seconds = report.seconds - first_seconds_;
  const int64_t done = report.added + report.failed;
  std::string label = concat(done, " of ", done + report.waiting, " files");
  if (seconds > 0 && report.pages > 0) {
    const double seconds_left = seconds * (1 - report.share_done) / report.share_done;
    label +=
        concat(", ", rate_text(report.pages, seconds), ", ", duration_text(seconds_left), " left");
  }
  bar_->show(report.share_done, label);
}

}  // namespace octavo::ingestion
