#include "app/serve/metrics.h"

#include <fmt/core.h>

namespace octavo::serving {
namespace {

struct Family {
  std::string_view name;
  bool has_labels;
  std::string_view help;
};

// In the order of Metric. A name that ends in _total is a counter's.
constexpr std::array<Family, static_cast<size_t>(Metric::count)> families = {{
    {"octavo_requests_total", true, "Requests that have ended."},
    {"octavo_requests_in_flight", false, "Requests that count towards --max-requests."},
    {"octavo_documents_waiting", false, "Documents in line for a PDF worker."},
    {"octavo_pages_total", true, "Pages of parsed documents, by where their text came from."},
    {"octavo_warnings_total", true, "Warnings in parsed documents."},
    {"octavo_embedded_texts_total", false, "Texts that the model has read."},
    {"octavo_embedding_batches_total", false, "Calls of the model."},
    {"octavo_dropped_spans_total", false, "Spans that the trace collector did not take."},
    {"process_resident_memory_bytes", false, "Of the server, without its PDF workers."},
}};

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

}  // namespace

Metrics::Metrics() {
  for (size_t index = 0; index < families.size(); ++index) {
    if (!families[index].has_labels) set(static_cast<Metric>(index), 0);
  }
}

void Metrics::add(Metric metric, double amount, const std::string& labels) {
  const std::lock_guard lock{mutex_};
  values_[metric][labels] += amount;
}

void Metrics::set(Metric metric, double value) {
  const std::lock_guard lock{mutex_};
  values_[metric][{}] = value;
}

void Metrics::count_request(std::string_view route, int status, double seconds) {
  const std::string label = fmt::format(R"(route="{}")", route);
  add(Metric::requests, 1, fmt::format(R"({},status="{}")", label, status));
  const std::lock_guard lock{mutex_};
  Durations& durations = durations_[label];
  for (size_t index = 0; index < bounds_s.size(); ++index) {
    if (seconds <= bounds_s[index]) ++durations.within[index];
  }
  ++durations.count;
  durations.sum_s += seconds;
}

std::string Metrics::text() const {
  const std::lock_guard lock{mutex_};
  std::string text;
  for (const auto& [metric, series] : values_) {
    const auto& [name, has_labels, help] = families[static_cast<size_t>(metric)];
    text += heading(name, name.ends_with("_total") ? "counter" : "gauge", help);
    for (const auto& [labels, value] : series) {
      text += fmt::format("{}{} {}\n", name, has_labels ? '{' + labels + '}' : "", value);
    }
  }
  constexpr std::string_view name = "octavo_request_duration_seconds";
  text += heading(name, "histogram", "From a request's headers to its answer's last byte.");
  for (const auto& [label, durations] : durations_) {
    for (size_t index = 0; index < bounds_s.size(); ++index) {
      text += fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", name, label, bounds_s[index],
                          durations.within[index]);
    }
    text +=
        fmt::format("{0}_bucket{{{1},le=\"+Inf\"}} {2}\n{0}_sum{{{1}}} {3}\n{0}_count{{{1}}} {2}\n",
                    name, label, durations.count, durations.sum_s);
  }
  return text;
}

}  // namespace octavo::serving
