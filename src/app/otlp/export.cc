#include "app/otlp/export.h"

#include <atomic>
#include <charconv>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "app/otlp/message.h"
#include "app/otlp/settings.h"
#include "base/error.h"

namespace octavo::otlp {
namespace {

constexpr int max_attempts = 4;
constexpr std::chrono::seconds first_backoff{1};

class Exporter {
 public:
  explicit Exporter(Settings settings) : settings_(std::move(settings)) {
    std::thread{[this] { run(); }}.detach();
  }

  const Sampler& sampler() const { return settings_.sampler; }
  uint64_t dropped() const { return dropped_; }

  void add(SpanRecord span) {
    if (!span.context.sampled) return;
    const std::lock_guard lock{mutex_};
    if (queue_.size() >= settings_.max_queued_spans) {
      ++dropped_;
    } else {
      queue_.push_back(std::move(span));
      if (queue_.size() == settings_.max_batch_spans) changed_.notify_all();
    }
  }

  void finish() {
    std::unique_lock lock{mutex_};
    ending_ = true;
    changed_.notify_all();
    const auto is_done = [&] { return failing_ || (queue_.empty() && !sending_); };
    if (!changed_.wait_for(lock, settings_.last_wait, is_done)) {
      warn("the trace collector has not confirmed the last spans; see OTEL_BSP_EXPORT_TIMEOUT");
    }
  }

 private:
  [[noreturn]] void run() {
    while (true) {
      const std::vector<SpanRecord> batch = next_batch();
      if (!deliver(export_request(settings_.resource, batch))) dropped_ += batch.size();
    }
  }

  std::vector<SpanRecord> next_batch() {
    std::unique_lock lock{mutex_};
    sending_ = false;
    changed_.notify_all();
    const auto is_due = [&] { return queue_.size() >= (ending_ ? 1 : settings_.max_batch_spans); };
    do {
      changed_.wait_for(lock, settings_.delay, is_due);
    } while (queue_.empty());
    const auto end = queue_.begin() + std::min(queue_.size(), settings_.max_batch_spans);
    std::vector batch(std::move_iterator{queue_.begin()}, std::move_iterator{end});
    queue_.erase(queue_.begin(), end);
    sending_ = true;
    return batch;
  }

  bool deliver(std::string_view message) {
    HttpRequest request = settings_.request;
    request.content = message;
    for (int attempt = 0; attempt < max_attempts; ++attempt) {
      if (attempt > 0) std::this_thread::sleep_for(first_backoff * (1 << (attempt - 1)));
      try {
        const long status = http_fetch(request, {}).status;
        const bool taken = status / 100 == 2;
        note(taken ? "" : concat("it answered with status ", status));
        const bool may_pass = status == 429 || (status >= 502 && status <= 504);
        if (!may_pass) return taken;
      } catch (const Error& error) {
        note(error.what());
      }
    }
    return false;
  }

  // One warning for a run of failures.
  void note(const std::string& failure) {
    if (!failure.empty() && !failing_)
      warn(concat("the trace collector takes no spans: ", failure));
    const std::lock_guard lock{mutex_};
    failing_ = !failure.empty();
    changed_.notify_all();
  }

  const Settings settings_;
  std::atomic<uint64_t> dropped_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<SpanRecord> queue_;
  bool sending_ = false;
  bool failing_ = false;
  bool ending_ = false;
};

Exporter* exporter = nullptr;  // Never destroyed: its thread may be waiting for a dead collector.

// "00-TRACE-PARENT-FLAGS". A later version may go on after another dash.
std::optional<TraceContext> read_traceparent(std::string_view text) {
  constexpr std::string_view shape = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  constexpr std::string_view digits = "0123456789abcdef";
  if (text.size() < shape.size() || text.starts_with("ff")) return std::nullopt;
  if (text.size() > shape.size() && (text.starts_with("00") || text[shape.size()] != '-')) {
    return std::nullopt;
  }
  for (size_t at = 0; at < shape.size(); ++at) {
    const bool fits = shape[at] == '-' ? text[at] == '-' : digits.find(text[at]) != digits.npos;
    if (!fits) return std::nullopt;
  }
  const auto hex = [&](size_t at, size_t length) {
    uint64_t value = 0;
    std::from_chars(&text[at], &text[at] + length, value, 16);
    return value;
  };
  const TraceContext parent{hex(3, 16), hex(19, 16), hex(36, 16), false, (hex(53, 2) & 1) != 0};
  if ((parent.trace_high | parent.trace_low) == 0 || parent.span == 0) return std::nullopt;
  return parent;
}

// By the id's last 56 bits, which are the random ones, so that services decide alike.
bool is_among(double ratio, const TraceContext& trace) {
  constexpr uint64_t range = uint64_t{1} << 56;
  return trace.trace_low % range < static_cast<uint64_t>(ratio * range);
}

}  // namespace

void start_export() {
  std::optional<Settings> settings = settings_from_environment();
  if (!settings) return;
  exporter = new Exporter{std::move(*settings)};
  set_span_sink([](SpanRecord span) { exporter->add(std::move(span)); });
}

void finish_export() {
  if (exporter != nullptr) exporter->finish();
}

TraceContext join_trace(std::string_view traceparent) {
  const TraceContext fresh = new_trace();
  const std::optional<TraceContext> parent = read_traceparent(traceparent);
  TraceContext context = parent.value_or(fresh);
  if (exporter == nullptr) {
    context.sampled = false;
  } else if (!parent || !exporter->sampler().follows_parent) {
    context.sampled = is_among(exporter->sampler().ratio, context);
  }
  context.recorded = fresh.recorded || context.sampled;
  return context;
}

uint64_t dropped_spans() { return exporter == nullptr ? 0 : exporter->dropped(); }

}  // namespace octavo::otlp
