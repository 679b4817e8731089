#include <csignal>
#include <cstdlib>
#include <exception>

#include "app/commands.h"
#include "app/interrupt.h"
#include "app/otlp/export.h"
#include "app/output.h"
#include "app/serve/log.h"
#include "base/trace.h"

namespace octavo::app {
namespace {

template <class Work>
int status_of(Work work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.code() != Code::cancelled) complain(error.what());
    return error.code() == Code::invalid_argument ? exit_usage : exit_failed;
  } catch (const std::bad_alloc&) {
    complain("out of memory; try fewer --jobs");
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return exit_failed;
}

int invoke(const Invocation& invocation) {
  const std::stop_token stop = stop_on_signals();
  const auto* const serve = std::get_if<ServeCommand>(&invocation.command);
  if (serve != nullptr && serve->log_format == "json") serving::log_as_json();
  if (!invocation.trace.empty()) start_trace(invocation.trace);
  otlp::start_export();
  const char* const traceparent = std::getenv("TRACEPARENT");
  const TraceScope scope{otlp::join_trace(traceparent != nullptr ? traceparent : "")};
  const int status = status_of([&] {
    const TraceSpan span{"command"};
    set_default_trace(span.context());
    return std::visit([&](const auto& command) { return run(command, stop); }, invocation.command);
  });
  otlp::finish_export();
  finish_trace();
  return status;
}

}  // namespace
}  // namespace octavo::app

int main(int argc, char** argv) {
  using namespace octavo::app;
  std::signal(SIGXFSZ, SIG_IGN);  // A file past `ulimit -f` is then an error with a cause.
  const int status = status_of([&] {
    const auto invocation = read_arguments(argc, argv);
    return invocation ? invoke(*invocation) : exit_ok;
  });
  progress_bar().clear();
  end_if_signalled();
  return status;
}
