// Which tasks are ready, leased or waiting out a back-off. None of it is stored.
#pragma once

#include <climits>
#include <cstdint>
#include <functional>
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
  void insert(TaskId first, TaskId last);  // Which must all be absent.
  void erase(TaskId id);
  std::optional<TaskId> first_above(TaskId id) const;
  bool empty() const { return firsts_by_last_.empty(); }

 private:
  std::map<TaskId, TaskId> firsts_by_last_;
};

struct Hold {
  Time until{};
  uint64_t token = 0;  // Of a lease; 0 for a back-off.
  bool alone = false;  // The lease was for this task only.
};

// A task is ready, held, or (when dead or gone) in neither state. Each call for a task must name
// the same priority.
class Schedule {
 public:
  void make_ready(TaskId id, int priority = 0);
  void add_ready(TaskId first, TaskId last, int priority);  // Tasks that are in neither state.
  void hold(TaskId id, Hold hold, int priority = 0);
  void remove(TaskId id, int priority = 0);

  // Of the highest priority, up to `ceiling`, that has ready tasks.
  std::optional<TaskId> first_ready(TaskId after = 0, int ceiling = INT_MAX) const;
  bool has_ready(int priority) const { return ready_.contains(priority); }
  const std::unordered_map<TaskId, Hold>& holds() const { return holds_; }
  std::optional<Hold> hold_of(Lease lease) const;

  // The task whose hold ends first, if that is by `now`.
  std::optional<std::pair<TaskId, Hold>> first_ended(Time now) const;
  Time next_end() const;

  uint64_t leased() const { return leased_; }
  uint64_t delayed() const { return holds_.size() - leased_; }

 private:
  std::map<int, IdSet, std::greater<>> ready_;  // By priority. None is empty.
  std::unordered_map<TaskId, Hold> holds_;
  std::set<std::pair<Time, TaskId>> ends_;
  uint64_t leased_ = 0;
};

}  // namespace octavo::queue
