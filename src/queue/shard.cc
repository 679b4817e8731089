#include "queue/shard.h"

#include <algorithm>
#include <iterator>
#include <random>
#include <utility>

#include "base/error.h"

namespace octavo::queue {
namespace {

// Longer waits overflow the nanoseconds that a condition variable counts in.
constexpr Time longest_sleep = std::chrono::hours{1};

// A worker may come back with a lease from before the folder was reopened.
uint64_t random_token() {
  std::random_device random;
  return uint64_t{random()} << 31 ^ random();
}

}  // namespace

// Syncs outside the mutex, so that callers share syncs. A call that changed nothing syncs too: its
// answer may rest on another thread's record.
template <class Change>
auto Shard::commit(Change change) {
  try {
    Lock lock{mutex_};
    log_.throw_if_failed();
    auto result = change();
    journal_.compact();
    lock.unlock();
    log_.sync();
    changed_.notify_all();
    return result;
  } catch (const Error&) {
    const Lock lock{mutex_};  // No sleeper is between its check and its sleep.
    changed_.notify_all();
    throw;
  }
}

// Like commit, but waits only for the records that `look` relied on.
template <class Look>
auto Shard::observe(Look look) {
  Lock lock{mutex_};
  end_holds();
  auto result = look(lock);
  const Position seen = seen_;
  lock.unlock();
  log_.sync_through(seen);
  return result;
}

Shard::Shard(std::unique_ptr<Storage> storage, ShardOptions options)
    : options_(checked(std::move(options))),
      journal_(std::move(storage), {std::string{queue_log_kind}, options_.segment_bytes}),
      last_token_(random_token()) {
  const Time now = options_.now();
  ledger_.places().walk(0, [&](TaskId id, Place) {
    reschedule(id, now);
    return true;
  });
}

std::vector<TaskId> Shard::put(std::span<const NewTask> tasks) {
  for (const NewTask& task : tasks) check_size("a task", task.payload.size() + task.key.size());
  return commit([&] {
    std::vector<TaskId> ids;
    ids.reserve(tasks.size());
    for (const NewTask& task : tasks) {
      const auto holder = ledger_.holder_of(task.key);
      ids.push_back(holder.value_or(ledger_.last_id() + 1));
      if (holder) continue;
      journal_.write_task({.id = ids.back(), .key = task.key, .payload = task.payload});
      schedule_.make_ready(ids.back());
    }
    return ids;
  });
}

std::vector<LeasedTask> Shard::lease(size_t max_tasks, Time wait, const std::stop_token& stop) {
  return observe([&](Lock& lock) {
    if (max_tasks > 0) wait_for_ready(lock, wait, stop);
    return take_ready(max_tasks);
  });
}

void Shard::acknowledge(std::span<const TaskId> ids) {
  commit([&] {
    for (const TaskId id : ids) schedule_.remove(id);
    journal_.remove(ids, Leaving::done);
    return true;
  });
}

bool Shard::renew(Lease lease) {
  const Lock lock{mutex_};
  log_.throw_if_failed();
  auto hold = schedule_.hold_of(lease);
  if (!hold) return false;
  hold->until = after(options_.now(), options_.queue.lease_time);
  schedule_.hold(lease.id, *hold);
  return true;
}

bool Shard::release(Lease lease) {
  const Lock lock{mutex_};
  log_.throw_if_failed();
  if (!schedule_.hold_of(lease)) return false;
  schedule_.make_ready(lease.id);
  changed_.notify_all();
  return true;
}

bool Shard::fail(Lease lease, std::string cause) {
  return fail_attempt(lease, std::move(cause), options_.queue.max_attempts);
}

bool Shard::reject(Lease lease, std::string cause) {
  return fail_attempt(lease, std::move(cause), 1);
}

std::vector<DeadLetter> Shard::dead_letters(TaskId after, size_t max_letters) {
  return observe([&](Lock&) {
    return ledger_.dead_letters(after, max_letters, [this](Place place) {
      return log_.read(place.position, place.record_bytes);
    });
  });
}

size_t Shard::retry_dead(std::span<const TaskId> ids) {
  return commit([&] {
    size_t letters = 0;
    for (const TaskId id : ids) {
      if (ledger_.standing(id).stage != Stage::dead) continue;
      write_standing(id, {});
      ++letters;
    }
    return letters;
  });
}

size_t Shard::drop_dead(std::span<const TaskId> ids) {
  return commit([&] {
    std::vector<TaskId> dead;
    std::ranges::copy_if(ids, std::back_inserter(dead),
                         [&](TaskId id) { return ledger_.standing(id).stage == Stage::dead; });
    return journal_.remove(dead, Leaving::dropped);
  });
}

QueueCounts Shard::counts() {
  return observe([&](Lock&) {
    QueueCounts counts = ledger_.counts();
    counts.leased = schedule_.leased();
    counts.delayed = schedule_.delayed();
    counts.ready -= counts.leased + counts.delayed;
    return counts;
  });
}

void Shard::wait_for_ready(Lock& lock, Time wait, const std::stop_token& stop) {
  const Time deadline = after(options_.now(), wait);
  while (!schedule_.first_ready() && !stop.stop_requested()) {
    const Time now = options_.now();
    if (now >= deadline) return;
    const Time wake = std::min(deadline, schedule_.next_end());
    changed_.wait_for(lock, stop, std::min(wake - now, longest_sleep), [&] {
      log_.throw_if_failed();
      return schedule_.first_ready() || schedule_.next_end() < wake;
    });
    end_holds();
  }
}

// Reads all the payloads before it leases any, so that a failed read strands no task.
std::vector<LeasedTask> Shard::take_ready(size_t max_tasks) {
  std::vector<LeasedTask> tasks;
  const uint64_t token = ++last_token_;
  for (auto id = schedule_.first_ready(); id && tasks.size() < max_tasks;
       id = schedule_.first_ready(*id)) {
    const Standing& standing = ledger_.standing(*id);
    const bool suspect = standing.stage == Stage::suspect;
    if (suspect && !tasks.empty()) break;
    const Place place = *ledger_.places().find(*id);
    const std::string bytes = log_.read(place.position, place.record_bytes);
    const auto task = std::get<TaskRecord>(decode(bytes));
    tasks.push_back(
        {{*id, token}, std::string{task.payload}, std::string{task.key}, standing.failures});
    seen_ = std::max(seen_, place.position);
    if (suspect) break;
  }
  const Hold hold{after(options_.now(), options_.queue.lease_time), token, tasks.size() == 1};
  for (const LeasedTask& task : tasks) schedule_.hold(task.lease.id, hold);
  if (!tasks.empty()) changed_.notify_all();  // Sleepers must wake when this lease ends.
  return tasks;
}

// A lapsed batch does not tell which task killed its worker, so none is blamed. From then on each
// is leased alone, where a lapse does tell.
void Shard::end_holds() {
  log_.throw_if_failed();
  const Time now = options_.now();
  if (schedule_.next_end() > now) return;
  while (const auto ended = schedule_.first_ended(now)) {
    const auto& [id, hold] = *ended;
    if (hold.token == 0) {
      schedule_.make_ready(id);
    } else if (hold.alone) {
      blame(id, "its lease ran out: the worker died or stalled", options_.queue.max_attempts);
    } else {
      write_standing(id, {.stage = Stage::suspect});
    }
  }
  journal_.compact();
}

bool Shard::fail_attempt(Lease lease, std::string cause, int max_attempts) {
  check_size("a cause", cause.size());
  return commit([&] {
    if (!schedule_.hold_of(lease)) return false;
    blame(lease.id, std::move(cause), max_attempts);
    return true;
  });
}

void Shard::blame(TaskId id, std::string cause, int max_attempts) {
  const int failures = ledger_.standing(id).failures + 1;
  if (failures >= max_attempts) {
    write_standing(id, {Stage::dead, failures, {}, std::move(cause)});
  } else {
    const Time due = after(options_.now(), backoff(options_.queue, failures));
    write_standing(id, {Stage::suspect, failures, due, std::move(cause)});
  }
}

void Shard::reschedule(TaskId id, Time now) {
  const Standing& standing = ledger_.standing(id);
  if (standing.stage == Stage::dead) {
    schedule_.remove(id);
  } else if (standing.due <= now) {
    schedule_.make_ready(id);
  } else {
    // The limit matters when the time of day was set back between two runs.
    schedule_.hold(id, {.until = std::min(standing.due, after(now, options_.queue.max_backoff))});
  }
}

void Shard::write_standing(TaskId id, Standing standing) {
  seen_ = journal_.write_standing(id, std::move(standing));
  reschedule(id, options_.now());
}

}  // namespace octavo::queue
