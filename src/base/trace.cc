#include "base/trace.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <exception>
#include <mutex>
#include <optional>
#include <random>

#include "base/error.h"
#include "base/files.h"

namespace octavo {
namespace {

int64_t now_ns() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds{1};
}

// SplitMix64 from a random start: ids that look random and do not repeat within a process.
uint64_t new_id() {
  static std::atomic<uint64_t> state = [] {
    std::random_device device;
    return uint64_t{device()} << 32 | device();
  }();
  uint64_t id = state += 0x9E3779B97F4A7C15;
  id = (id ^ id >> 30) * 0xBF58476D1CE4E5B9;
  id = (id ^ id >> 27) * 0x94D049BB133111EB;
  return id ^ id >> 31;
}

// The program's own names need no escapes, but a worker has been reading a stranger's file.
std::string quoted_name(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; }, '?');
  return concat('"', name, '"');
}

std::string chrome_event(const SpanRecord& span) {
  char fields[256];
  std::snprintf(fields, sizeof fields,
                R"("pid":%d,"tid":%d,"ts":%)" PRId64 R"(,"dur":%)" PRId64
                R"(,"args":{"trace_id":"%016)" PRIx64 "%016" PRIx64 "\"",
                span.process, span.thread, span.start_ns / 1000,
                span.end_ns / 1000 - span.start_ns / 1000, span.context.trace_high,
                span.context.trace_low);
  std::string event = concat(R"({"ph":"X","name":)", quoted_name(span.name), ',', fields);
  for (const auto& [key, text, number] : span.attributes) {
    event += concat(',', quoted_name(key), ':', text.empty() ? concat(number) : quoted_name(text));
  }
  return event + "}}";
}

// Written as it grows, so that a server can be traced for as long as the disk lasts.
class ChromeTrace {
 public:
  bool is_open() const { return open_; }

  void open(const fs::path& path) {
    const std::lock_guard lock{mutex_};
    file_.emplace(path, File::Mode::replace);
    unwritten_ = R"({"traceEvents":[)";
    separator_ = "\n";
    open_ = true;
  }

  void add(const SpanRecord& span) {
    constexpr size_t write_at_bytes = 256 << 10;
    const std::string event = chrome_event(span);
    const std::lock_guard lock{mutex_};
    if (!open_) return;
    unwritten_ += std::exchange(separator_, ",\n");
    unwritten_ += event;
    if (unwritten_.size() >= write_at_bytes) write();
  }

  void close() {
    const std::lock_guard lock{mutex_};
    if (open_.exchange(false)) {
      unwritten_ += "\n]}\n";
      write();
    }
    file_.reset();
    if (failure_) std::rethrow_exception(std::exchange(failure_, {}));
  }

 private:
  // Spans end in destructors, so a failure waits for close().
  void write() {
    try {
      file_->write(unwritten_);
    } catch (const Error&) {
      failure_ = std::current_exception();
      open_ = false;
    }
    unwritten_.clear();
  }

  std::atomic<bool> open_ = false;
  std::mutex mutex_;
  std::optional<File> file_;
  std::string unwritten_;
  const char* separator_ = "";
  std::exception_ptr failure_;
};

ChromeTrace chrome_trace;
std::function<void(SpanRecord)> span_sink;
TraceContext default_context;
thread_local const TraceContext* thread_context = &default_context;

}  // namespace

const TraceContext& current_trace() { return *thread_context; }

TraceScope::TraceScope(const TraceContext& context)
    : context_(context), outer_(std::exchange(thread_context, &context_)) {}

TraceScope::~TraceScope() { thread_context = outer_; }

DetachedSpan::DetachedSpan(std::string_view name, const TraceContext& parent)
    : record_{.context = parent, .parent = parent.span} {
  if (!parent.recorded) return;
  record_.name = name;
  record_.context.span = new_id();
  record_.start_ns = now_ns();
}

DetachedSpan::~DetachedSpan() {
  if (!context().recorded) return;
  record_.end_ns = now_ns();
  record_.process = getpid();
  record_.thread = gettid();
  record_span(std::move(record_));
}

void DetachedSpan::set(const char* key, int64_t number) {
  if (context().recorded) record_.attributes.push_back({key, {}, number});
}

void DetachedSpan::set(const char* key, std::string_view text) {
  if (context().recorded) record_.attributes.push_back({key, std::string{text}});
}

TraceSpan::TraceSpan(const char* name, int64_t count) : DetachedSpan(name, current_trace()) {
  if (count != 0) set_count(count);
}

TraceContext new_trace() {
  return {.trace_high = new_id(), .trace_low = new_id(), .recorded = chrome_trace.is_open()};
}

void set_default_trace(const TraceContext& context) { default_context = context; }

void set_span_sink(std::function<void(SpanRecord)> sink) { span_sink = std::move(sink); }

void record_span(SpanRecord span) {
  if (chrome_trace.is_open()) chrome_trace.add(span);
  if (span_sink) span_sink(std::move(span));
}

void start_trace(const fs::path& path) {
  chrome_trace.open(path);
  set_default_trace(new_trace());
}

void finish_trace() { chrome_trace.close(); }

}  // namespace octavo
