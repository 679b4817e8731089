// The records of a queue's log. docs/queue-format.md specifies their bytes.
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
inline constexpr std::string_view cluster_log_kind = "calls";

using Time = std::chrono::milliseconds;  // Since 1970.

enum class Stage : uint8_t {
  fresh,
  suspect,  // An attempt failed or lapsed, so the task is leased alone.
  dead,
  done,     // The payload is the task's result. A cluster's shards alone use this and the next.
  waiting,  // Delayed, or with failures or lapses behind it.
};

// What a task's attempts have left behind.
struct Standing {
  Stage stage = Stage::fresh;
  int failures = 0;
  Time due{};  // The end of its back-off.
  std::string cause;
  int lapses = 0;  // Leases that ended with their worker.
};

// A new task, or a live one copied forward by compaction.
struct TaskRecord {
  TaskId id = 0;
  Standing standing;
  std::string_view key;
  std::string_view payload;
  uint32_t group = 0;  // None.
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

// What many tasks have in common, stored once. It lives as long as one of them needs it.
struct GroupRecord {
  uint32_t number = 0;
  int32_t priority = 0;
  std::string_view bytes;
};

struct LeaseRecord {
  uint64_t token = 0;  // 0 gives the tasks back.
  std::vector<TaskId> ids;
};

// Absolute, like a removal's totals.
struct SessionRecord {
  uint64_t session = 0;
  TaskId last_id = 0;
  uint64_t skipped = 0;  // Ids up to last_id that no task has had.
};

using Record = std::variant<TaskRecord, StandingRecord, RemovalRecord, GroupRecord, LeaseRecord,
                            SessionRecord>;

std::string encode(const TaskRecord& record);
std::string encode(const StandingRecord& record);
std::string encode(const RemovalRecord& record);
std::string encode(const GroupRecord& record);
std::string encode(const LeaseRecord& record);
std::string encode(const SessionRecord& record);

// The views in the result point into `bytes`.
Record decode(std::string_view bytes);

}  // namespace octavo::queue
