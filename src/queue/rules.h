// What both kinds of shard agree on: time, options, sizes and back-off.
#pragma once

#include <functional>
#include <string_view>

#include "octavo/queue.h"
#include "queue/log.h"
#include "queue/records.h"

namespace octavo::queue {

using Clock = std::function<Time()>;

// The time of day at this call, carried on by a clock that nobody can set.
Clock steady_time_of_day();

struct ShardOptions {
  QueueOptions queue;
  uint32_t segment_bytes = LogOptions{}.segment_bytes;
  Clock now = steady_time_of_day();
};

ShardOptions checked(ShardOptions options);
void check_size(std::string_view what, size_t size_bytes);

Time after(Time start, Time span);  // Stops at Time::max().
Time backoff(const QueueOptions& options, int failures);

}  // namespace octavo::queue
