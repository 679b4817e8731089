// Which tasks are ready, leased or waiting out a back-off. None of it is stored.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "octavo/queue.h"
#include "queue/records.h"

namespace octavo::queue {

// An ordered set of ids, kept as runs, so that a backlog of any length is one entry.
class IdSet {
 public:
  void insert(TaskId id);  // Which must be absent.
  void erase(TaskId id);
  std::optional<TaskId> first_above(TaskId id) const;

 private:
  std::map<TaskId, TaskId> firsts_by_last_;
};

struct Hold {
  Time until{};
  uint64_t token = 0;  // Of a lease; 0 for a back-off.
  bool alone = false;  // The lease was for this task only.
};

// A task is ready, held, or (when dead or gone) in neither state.
class Schedule {
 public:
  void make_ready(TaskId id);
  void hold(TaskId id, Hold hold);
  void remove(TaskId id);

  std::optional<TaskId> first_ready(TaskId after = 0) const { return ready_.first_above(after); }
  std::optional<Hold> hold_of(Lease lease) const;

  // The task whose hold ends first, if that is by `now`.
  std::optional<std::pair<TaskId, Hold>> first_ended(Time now) const;
  Time next_end() const;

  uint64_t leased() const { return leased_; }
  uint64_t delayed() const { return holds_.size() - leased_; }

 private:
  IdSet ready_;
  std::unordered_map<TaskId, Hold> holds_;
  std::set<std::pair<Time, TaskId>> ends_;
  uint64_t leased_ = 0;
};

}  // namespace octavo::queue
