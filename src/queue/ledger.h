// What a queue's records add up to: its tasks, without their payloads.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "octavo/queue.h"
#include "queue/records.h"
#include "queue/segment.h"

namespace octavo::queue {

// Where a task's newest TaskRecord lies.
struct Place {
  Position position;
  uint32_t record_bytes = 0;
};

class Ledger {
 public:
  void replay(std::string_view bytes, Position position);

  void add(const TaskRecord& record, Place place);
  void set_standing(TaskId id, Standing standing);
  bool remove(TaskId id);  // False for an unknown id.
  void count_dropped(uint64_t letters) { dropped_ += letters; }

  const std::unordered_map<TaskId, Place>& places() const { return places_; }
  const Standing& standing(TaskId id) const;
  std::optional<TaskId> holder_of(const std::string& key) const;
  TaskId last_id() const { return last_id_; }
  uint64_t dropped() const { return dropped_; }

  // At least what a log of the live tasks alone would take.
  uint64_t live_bytes() const { return live_bytes_; }

  // Every task that is not dead counts as ready.
  QueueCounts counts() const;

  std::vector<DeadLetter> dead_letters(TaskId after, size_t max_letters,
                                       const std::function<std::string(Place)>& read) const;

 private:
  std::unordered_map<TaskId, Place> places_;
  std::unordered_map<TaskId, Standing> standings_;  // Of the tasks that are not fresh.
  std::set<TaskId> dead_;
  std::map<std::string, TaskId> ids_by_key_;
  std::unordered_map<TaskId, decltype(ids_by_key_)::iterator> keys_by_id_;
  TaskId last_id_ = 0;
  uint64_t dropped_ = 0;
  uint64_t live_bytes_ = 0;
};

}  // namespace octavo::queue
