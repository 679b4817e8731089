// Timed spans that know their parents, across threads and processes. docs/tracing.md lists them.
// A span costs two loads while nothing records it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace octavo {

// A place in a trace, below which new spans go.
struct TraceContext {
  uint64_t trace_high = 0;
  uint64_t trace_low = 0;
  uint64_t span = 0;      // 0 above the root.
  bool recorded = false;  // Something wants the spans.
  bool sampled = false;   // A collector does.
};

struct SpanAttribute {
  std::string key;
  std::string text;  // Empty: the value is `number`.
  int64_t number = 0;
};

struct SpanRecord {
  std::string name;
  TraceContext context;
  uint64_t parent = 0;
  int64_t start_ns = 0;  // By the steady clock, which all of a machine's processes share.
  int64_t end_ns = 0;
  int process = 0;
  int thread = 0;
  std::vector<SpanAttribute> attributes;
};

// Valid until the calling thread's innermost span or scope ends.
const TraceContext& current_trace();

// Puts the calling thread's spans below `context` for a while.
class TraceScope {
 public:
  explicit TraceScope(const TraceContext& context);
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ~TraceScope();

 private:
  TraceContext context_;
  const TraceContext* outer_;
};

// Records its own lifetime, which need not follow a thread's stack. Names and texts are the
// program's own, so a trace holds nothing of a user's documents.
class DetachedSpan {
 public:
  DetachedSpan(std::string_view name, const TraceContext& parent);
  DetachedSpan(const DetachedSpan&) = delete;
  DetachedSpan& operator=(const DetachedSpan&) = delete;
  ~DetachedSpan();

  const TraceContext& context() const { return record_.context; }
  void set(const char* key, int64_t number);
  void set(const char* key, std::string_view text);

 private:
  SpanRecord record_;
};

// A span below the thread's current one, and the parent of those that begin within it. `count` is
// how much it handled, in the stage's own unit: pages, tokens, chunks.
class TraceSpan : public DetachedSpan {
 public:
  explicit TraceSpan(const char* name, int64_t count = 0);

  void set_count(int64_t count) { set("count", count); }

 private:
  TraceScope scope_{context()};
};

// The top of a trace with a new id. It is recorded if a Chrome trace is being written.
TraceContext new_trace();

// Where the spans of threads with no span or scope of their own go. Call before they start.
void set_default_trace(const TraceContext& context);

// `sink` gets every recorded span as it ends, on any thread. Call before other threads start.
void set_span_sink(std::function<void(SpanRecord)> sink);

// Takes in a span, such as one from another process.
void record_span(SpanRecord span);

// Writes every span between the two calls to a Chrome trace. Both throw if the file fails.
void start_trace(const std::filesystem::path& path);
void finish_trace();

}  // namespace octavo
