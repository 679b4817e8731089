// Timed spans, written as a Chrome trace. A span costs one load while no trace is being taken.
#pragma once

#include <cstdint>
#include <filesystem>

namespace octavo {

// Records its own lifetime. `name` is a literal, so a trace holds nothing of a user's documents;
// `count` is how much the span handled, in the stage's own unit: pages, tokens, chunks.
class TraceSpan {
 public:
  explicit TraceSpan(const char* name, int64_t count = 0);
  TraceSpan(const TraceSpan&) = delete;
  TraceSpan& operator=(const TraceSpan&) = delete;
  ~TraceSpan();

  void set_count(int64_t count) { count_ = count; }

 private:
  const char* name_;
  int64_t count_;
  int64_t start_us_;  // Negative when no trace was being taken.
};

void start_trace();

// Ends the trace and writes the spans that have finished.
void write_trace(const std::filesystem::path& path);

}  // namespace octavo
