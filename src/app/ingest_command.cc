#include <fmt/core.h>

#include "app/commands.h"
#include "app/output.h"
#include "base/error.h"
#include "ingest/progress_line.h"

namespace octavo::app {
namespace {

std::string summary(const IngestReport& report, const std::filesystem::path& out) {
  std::string text = "Nothing new.";
  if (report.added > 0) {
    text = fmt::format("Added {} to {}: {}, {}, {} in {:.1f} s on the {} ({}).",
                       counted(report.added, "document"), printable(out.native()),
                       counted(report.pages, "page"), counted(report.chunks, "chunk"),
                       counted(report.tokens, "token"), report.seconds,
                       report.device == Device::cuda ? "GPU" : "CPU",
                       ingestion::rate_text(report.pages, report.seconds));
  }
  if (report.unchanged > 0)
    text += concat(" ", counted(report.unchanged, "document"), " unchanged.");
  if (report.failed > 0) {
    text += concat(" ", counted(report.failed, "file"), " failed; see ",
                   printable((out / "failed.jsonl").native()), ".");
  }
  return text + '\n';
}

}  // namespace

int run(const IngestCommand& command, const std::stop_token& stop) {
  IngestOptions options = command.options;
  ingestion::ProgressLine line{progress_bar()};
  IngestReport report;
  options.on_download = show_downloads();
  options.on_progress = [&](const IngestReport& so_far) {
    report = so_far;
    line(report);
  };
  options.on_failure = [](const Problem& failure) {
    complain(concat(failure.source, ": ", failure.cause));
  };
  options.on_warning = [](const Problem& warning) {
    complain(concat("warning: ", warning.source, ": ", warning.cause));
  };
  try {
    report = ingest(command.paths, command.out, options, stop);
  } catch (const Error& error) {
    if (error.code() != Code::cancelled) throw;
    progress_bar().clear();
    complain(concat("interrupted with ", counted(report.added, "document"),
                    " added; the same command carries on"));
    return exit_failed;
  }
  print(summary(report, command.out));
  return report.failed > 0 ? exit_failed : exit_ok;
}

}  // namespace octavo::app
