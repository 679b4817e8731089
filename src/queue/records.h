// The records of a queue's log. docs/queue.md specifies their bytes.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "octavo/queue.h"

namespace octavo::queue {

inline constexpr std::string_view queue_log_kind = "tasks";

using Time = std::chrono::milliseconds;  // Since 1970.

enum class Stage : uint8_t {
  fresh,
  suspect,  // An attempt failed or lapsed, so the task is leased alone.
  dead,
};

// What a task's attempts have left behind.
struct Standing {
  Stage stage = Stage::fresh;
  int failures = 0;
  Time due{};  // The end of its back-off.
  std::string cause;
};

// A new task, or a live one copied forward by compaction.
struct TaskRecord {
  TaskId id = 0;
  Standing standing;
  std::string_view key;
  std::string_view payload;
};

struct StandingRecord {
  TaskId id = 0;
  Standing standing;
};

// The totals are absolute, so the newest record is enough once the older ones are discarded.
struct RemovalRecord {
  TaskId last_id = 0;
  uint64_t dropped = 0;
  std::vector<TaskId> ids;
};

using Record = std::variant<TaskRecord, StandingRecord, RemovalRecord>;

std::string encode(const TaskRecord& record);
std::string encode(const StandingRecord& record);
std::string encode(const RemovalRecord& record);

// The views in the result point into `bytes`.
Record decode(std::string_view bytes);

}  // namespace octavo::queue
