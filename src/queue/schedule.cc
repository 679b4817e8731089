#include "queue/schedule.h"

#include <algorithm>

namespace octavo::queue {

void IdSet::insert(TaskId first, TaskId last) {
  if (const auto below = firsts_by_last_.extract(first - 1)) first = below.mapped();
  const auto above = firsts_by_last_.upper_bound(last);
  if (above != firsts_by_last_.end() && above->second == last + 1) {
    above->second = first;
  } else {
    firsts_by_last_.emplace_hint(above, last, first);
  }
}

void IdSet::erase(TaskId id) {
  const auto run = firsts_by_last_.lower_bound(id);
  if (run == firsts_by_last_.end() || run->second > id) return;
  if (run->second < id) firsts_by_last_.emplace_hint(run, id - 1, run->second);
  if (run->first == id) {
    firsts_by_last_.erase(run);
  } else {
    run->second = id + 1;
  }
}

std::optional<TaskId> IdSet::first_above(TaskId id) const {
  const auto run = firsts_by_last_.upper_bound(id);
  if (run == firsts_by_last_.end()) return std::nullopt;
  return std::max(run->second, id + 1);
}

void Schedule::make_ready(TaskId id, int priority) {
  remove(id, priority);
  add_ready(id, id, priority);
}

void Schedule::add_ready(TaskId first, TaskId last, int priority) {
  ready_[priority].insert(first, last);
}

void Schedule::hold(TaskId id, Hold hold, int priority) {
  remove(id, priority);
  holds_.emplace(id, hold);
  ends_.emplace_hint(ends_.end(), hold.until, id);
  if (hold.token != 0) ++leased_;
}

void Schedule::remove(TaskId id, int priority) {
  if (const auto held = holds_.extract(id)) {
    ends_.erase({held.mapped().until, id});
    if (held.mapped().token != 0) --leased_;
  } else if (const auto ready = ready_.find(priority); ready != ready_.end()) {
    ready->second.erase(id);
    if (ready->second.empty()) ready_.erase(ready);
  }
}

std::optional<TaskId> Schedule::first_ready(TaskId after, int ceiling) const {
  const auto ready = ready_.lower_bound(ceiling);
  return ready == ready_.end() ? std::nullopt : ready->second.first_above(after);
}

std::optional<Hold> Schedule::hold_of(Lease lease) const {
  const auto held = holds_.find(lease.id);
  if (held == holds_.end() || lease.token == 0 || held->second.token != lease.token) return {};
  return held->second;
}

std::optional<std::pair<TaskId, Hold>> Schedule::first_ended(Time now) const {
  if (next_end() > now) return std::nullopt;
  const TaskId id = ends_.begin()->second;
  return std::pair{id, holds_.at(id)};
}

Time Schedule::next_end() const { return ends_.empty() ? Time::max() : ends_.begin()->first; }

}  // namespace octavo::queue
