#include "app/commands.h"
#include "app/output.h"
#include "base/error.h"
#include "ingest/narration.h"

namespace octavo::app {

int run(const IngestCommand& command, const std::stop_token& stop) {
  if (!command.scheduler.empty()) {
    throw Error{Code::invalid_argument, "--scheduler needs Python",
                "install octavo[dask], and run this as `python -m octavo ingest`"};
  }
  IngestOptions options = command.options;
  ingestion::show_progress(progress_bar(), options);
  ingestion::print_problems(progress_bar(), options);
  try {
    const IngestReport report = ingest(command.paths, command.out, options, stop);
    print(ingestion::summary(report, command.out) + '\n');
    return report.failed > 0 ? exit_failed : exit_ok;
  } catch (const Error& error) {
    if (error.code() == Code::cancelled) complain("interrupted; the same command carries on");
    throw;
  }
}

}  // namespace octavo::app
