// The server's figures, in Prometheus's text format.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace octavo::serving {

enum class Metric {
  requests,
  requests_in_flight,
  documents_waiting,
  pages,
  warnings,
  embedded_texts,
  embedding_batches,
  dropped_spans,
  resident_memory,
  count,
};

class Metrics {
 public:
  Metrics();

  // `labels` is such as route="/parse", and is never a user's text.
  void add(Metric metric, double amount, const std::string& labels = {});
  void set(Metric metric, double value);

  void count_request(std::string_view route, int status, double seconds);

  std::string text() const;

 private:
  static constexpr std::array bounds_s = {0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0, 300.0};

  struct Durations {
    std::array<uint64_t, bounds_s.size()> within{};
    uint64_t count = 0;
    double sum_s = 0;
  };

  mutable std::mutex mutex_;
  std::map<Metric, std::map<std::string, double>> values_;
  std::map<std::string, Durations> durations_;  // By their labels.
};

}  // namespace octavo::serving
