// What OpenTelemetry's standard variables ask for.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "base/download.h"

namespace octavo::otlp {

struct Sampler {
  bool follows_parent = true;
  double ratio = 1;  // Of the traces that no parent decides.
};

struct Settings {
  HttpRequest request;  // All but its content.
  std::map<std::string, std::string> resource;
  Sampler sampler;
  std::chrono::milliseconds delay;      // The longest that a span waits for its batch.
  std::chrono::milliseconds last_wait;  // For the collector, when the program ends.
  size_t max_batch_spans;
  size_t max_queued_spans;
};

// Empty unless the variables ask for export. As the standard wants, a bad value is a warning.
std::optional<Settings> settings_from_environment();

}  // namespace octavo::otlp
