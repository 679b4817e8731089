#include "ingest/narration.h"

#include <fmt/core.h>

#include "base/error.h"

namespace octavo::ingestion {
namespace {

std::string rate_text(int64_t pages, double seconds) {
  const double rate = static_cast<double>(pages) / seconds;
  return fmt::format("{:.{}f} pages/s", rate, rate < 100 ? 1 : 0);
}

std::string progress_text(const IngestReport& report, double seconds) {
  const int64_t done = report.added + report.failed;
  std::string text = concat(number_text(done), " of ", counted(done + report.waiting, "file"));
  if (seconds <= 0 || report.pages == 0) return text;
  const double seconds_left = seconds * (1 - report.share_done) / report.share_done;
  return concat(text, ", ", rate_text(report.pages, seconds), ", ", duration_text(seconds_left),
                " left");
}

}  // namespace

void show_progress(ProgressBar& bar, IngestOptions& options) {
  options.on_download = [&bar](auto... progress) { bar.show_download(progress...); };
  // Rates count from the first report, so that a download does not skew them.
  options.on_progress = [&bar, first_seconds = -1.0](const IngestReport& report) mutable {
    if (first_seconds < 0) first_seconds = report.seconds;
    bar.show(report.share_done, progress_text(report, report.seconds - first_seconds));
  };
}

void print_problems(ProgressBar& bar, IngestOptions& options) {
  options.on_failure = [&bar](const Problem& failure) {
    bar.print(concat("octavo: ", failure.source, ": ", failure.cause));
  };
  options.on_warning = [&bar](const Problem& warning) {
    bar.print(concat("octavo: warning: ", warning.source, ": ", warning.cause));
  };
}

std::string summary(const IngestReport& report, const std::filesystem::path& out) {
  std::string text = "Nothing added.";
  if (report.added > report.reused) {
    text = fmt::format(
        "Added {} to {}: {}, {}, {} in {:.1f} s on the {} ({}).", counted(report.added, "document"),
        out.native(), counted(report.pages, "page"), counted(report.chunks, "chunk"),
        counted(report.tokens, "token"), report.seconds,
        report.device == Device::cuda ? "GPU" : "CPU", rate_text(report.pages, report.seconds));
  } else if (report.added > 0) {
    text = concat("Added ", counted(report.added, "document"), " to ", out, ".");
  }
  if (report.reused > 0) {
    text +=
        concat(" Reused the vectors of ", counted(report.reused, "renamed or duplicate file"), ".");
  }
  if (report.pruned > 0) text += concat(" ", counted(report.pruned, "document"), " pruned.");
  if (report.unchanged > 0) {
    text += concat(" ", counted(report.unchanged, "document"), " unchanged.");
  }
  if (report.failed > 0) {
    text += concat(" ", counted(report.failed, "file"), " failed; see ", out / "failed.jsonl", ".");
  }
  return printable(text);
}

}  // namespace octavo::ingestion
