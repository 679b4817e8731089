#include <csignal>

#include "app/commands.h"
#include "app/interrupt.h"
#include "app/serve/server.h"
#include "app/serve/service.h"
#include "base/threads.h"
#include "ingest/settings.h"
#include "ingest/snapshot.h"
#include "parse/vision/models.h"

namespace octavo::app {
namespace {

using namespace serving;

// Queries must be embedded as the index's chunks were, so its model is the server's.
EncoderOptions chosen_model(const ServeCommand& command) {
  EncoderOptions options{
      .model = command.model.empty() ? std::string{default_model} : command.model,
      .device = command.device,
      .jobs = command.jobs,
      .precision = command.precision.value_or(Precision::floating)};
  if (command.index.empty()) return options;
  const auto recorded = ingestion::read_manifest(command.index).settings;
  if (!recorded) return options;
  options.precision = precision_named(recorded->precision);
  if (command.precision && command.precision != options.precision) {
    throw Error{Code::invalid_argument,
                concat(command.index, " was made with --precision ", recorded->precision),
                "leave --precision out"};
  }
  if (command.model.empty()) options.model = recorded->model;
  if (options.model == recorded->model) {
    options.revision = recorded->revision;
  } else if (!is_model_folder(options.model)) {  // Only its contents can tell; /search checks.
    throw Error{Code::invalid_argument,
                concat(command.index, " was made with the model ", recorded->model),
                "leave --model out"};
  }
  return options;
}

GateOptions gate_options(const ServeCommand& command, const Listener& listener) {
  const bool has_key = !command.api_key.empty();
  if (!has_key && !command.no_api_key && !listener.is_loopback()) {
    throw Error{
        Code::invalid_argument,
        concat("on ", command.host, " anybody who reaches this machine could use the server"),
        "give --api-key, or --no-api-key to allow that"};
  }
  return {.api_key = command.api_key,
          .local_names_only = !has_key && !command.no_api_key,
          .max_requests = command.max_requests};
}

}  // namespace

int run(const ServeCommand& command, const std::stop_token& stop) {
  std::signal(SIGPIPE, SIG_IGN);  // Losing the log's reader is no reason to stop.
  Listener listener{command.host, command.port};
  const ServerOptions options{.gate = gate_options(command, listener),
                              .max_upload_mb = command.max_upload_mb,
                              .client_timeout = std::chrono::seconds{command.client_timeout_s}};
  const int jobs = thread_budget(command.jobs);
  Metrics metrics;
  Service service{.command = command,
                  .parsing = ingestion::parse_options_from(command.parsing, {.jobs = jobs}),
                  .sharing = parsing::Sharing{jobs},
                  .metrics = metrics,
                  .embedder = {chosen_model(command), metrics}};
  vision::load_models(service.parsing, stop);
  if (!command.index.empty()) service.index = std::make_unique<ingestion::Index>(command.index);

  Routes routes;
  add_parse_routes(service, routes);
  add_vector_routes(service, routes);
  add_debug_routes(service, routes);
  add_status_routes(service, routes);
  expect_signal();
  serve(listener, std::move(routes), options, metrics, stop);
  return exit_ok;
}

}  // namespace octavo::app
