#include "base/trace.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>

#include "base/error.h"
#include "base/files.h"

namespace octavo {
namespace {

std::atomic<bool> tracing{false};
std::mutex events_mutex;
std::string events;

int64_t now_us() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::microseconds{1};
}

}  // namespace

TraceSpan::TraceSpan(const char* name, int64_t count)
    : name_(name),
      count_(count),
      start_us_(tracing.load(std::memory_order_relaxed) ? now_us() : -1) {}

TraceSpan::~TraceSpan() {
  if (start_us_ < 0) return;
  const std::string event = concat(R"({"ph":"X","name":")", name_, R"(","pid":)", getpid(),
                                   R"(,"tid":)", gettid(), R"(,"ts":)", start_us_, R"(,"dur":)",
                                   now_us() - start_us_, R"(,"args":{"count":)", count_, "}}");
  const std::lock_guard lock{events_mutex};
  events += events.empty() ? "\n" : ",\n";
  events += event;
}

void start_trace() { tracing = true; }

void write_trace(const std::filesystem::path& path) {
  tracing = false;
  const std::lock_guard lock{events_mutex};
  File{path, File::Mode::replace}.write(concat(R"({"traceEvents":[)", events, "\n]}\n"));
  events.clear();
}

}  // namespace octavo
