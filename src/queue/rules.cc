#include "queue/rules.h"

#include <algorithm>

#include "base/error.h"

namespace octavo::queue {

Clock steady_time_of_day() {
  using std::chrono::duration_cast;
  const auto steady = [] {
    return duration_cast<Time>(std::chrono::steady_clock::now().time_since_epoch());
  };
  const auto today = duration_cast<Time>(std::chrono::system_clock::now().time_since_epoch());
  return [steady, offset = today - steady()] { return steady() + offset; };
}

ShardOptions checked(ShardOptions options) {
  const auto require = [](std::string_view name, int64_t value, int64_t least) {
    if (value >= least) return;
    throw Error{Code::invalid_argument,
                concat("queue: ", name, " is ", value, ", and must be at least ", least)};
  };
  require("max_attempts", options.queue.max_attempts, 1);
  require("lease_time", options.queue.lease_time.count(), 1);
  require("first_backoff", options.queue.first_backoff.count(), 0);
  require("max_backoff", options.queue.max_backoff.count(), 0);
  return options;
}

void check_size(std::string_view what, size_t size_bytes) {
  if (size_bytes <= max_task_bytes) return;
  throw Error{
      Code::limit_exceeded,
      concat("queue: ", what, " of ", size_bytes, " bytes is over the limit of ", max_task_bytes),
      "keep large data in a file, and pass its name"};
}

Time after(Time start, Time span) {
  return span > Time::max() - start ? Time::max() : start + span;
}

Time backoff(const QueueOptions& options, int failures) {
  Time delay = options.first_backoff;
  for (int doubled = 1; doubled < std::min(failures, 64); ++doubled) delay = after(delay, delay);
  return std::min(delay, options.max_backoff);
}

}  // namespace octavo::queue
