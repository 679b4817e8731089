#include "app/commands.h"
#include "app/output.h"
#include "base/error.h"
#include "ingest/snapshot.h"

namespace octavo::app {

int run(const StatusCommand& command, const std::stop_token& /*stop*/) {
  const auto [manifest, waiting, failures] = ingestion::read_status(command.out);
  const ingestion::Totals& totals = manifest.totals;
  print(
      field("done", concat(counted(totals.documents, "document"), ", ",
                           counted(totals.pages, "page"), ", ", counted(totals.chunks, "chunk"))));
  print(field("waiting", counted(static_cast<int64_t>(waiting), "document")));
  print(field("failed", counted(std::ssize(failures), "document")));
  for (const Problem& failure : failures) {
    print(field("", concat(failure.source, ": ", failure.cause)));
  }
  print(field("read by OCR", concat(counted(totals.ocr_documents, "document"), ", ",
                                    counted(totals.ocr_pages, "page"))));
  print(field("without text", counted(totals.textless_pages, "page")));
  if (const auto& settings = manifest.settings) {
    print(field("model",
                concat(settings->model, ", revision ", settings->revision.substr(0, 12), ", ",
                       counted(settings->dimension, "dimension"), ", ", settings->precision)));
    print(field("chunks", concat("up to ", counted(settings->chunk_tokens, "token"), ", overlap ",
                                 settings->overlap)));
    if (!settings->keep.empty()) {
      print(field("kept", concat(settings->keep, " in ", ingestion::parsed_path(command.out))));
    }
  }
  return exit_ok;
}

}  // namespace octavo::app
