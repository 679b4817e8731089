#include "queue/cluster_shard.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace octavo::queue {
namespace {

constexpr size_t message_bytes = 4 << 20;  // A message ends with the item that passes this.
constexpr size_t message_items = 16384;

// Most deaths of a worker are no task's fault, so a batch gets a second chance as a batch.
constexpr int lapses_until_alone = 2;

constexpr int32_t suspect_priority = INT32_MAX;

}  // namespace

std::vector<Stored> list_dead(const Ledger& ledger, TaskId after, size_t max_letters,
                              const ReadRecord& read) {
  std::vector<Stored> letters;
  std::map<uint32_t, std::string> names{{0, ""}};
  for (auto id = ledger.dead().upper_bound(after);
       id != ledger.dead().end() && letters.size() < max_letters; ++id) {
    const uint32_t group = ledger.places().find(*id)->group;
    if (!names.contains(group)) {
      const std::string record = read(ledger.group(group)->place);
      const std::string_view function = std::get<GroupRecord>(decode(record)).bytes;
      names[group] = function.substr(0, function.find('\0'));
    }
    const Standing& last = ledger.standing(*id);
    letters.push_back(
        {*id, std::string{ledger.key_of(*id)}, last.cause, last.failures, names[group]});
  }
  return letters;
}

ClusterShard::ClusterShard(std::unique_ptr<Storage> storage, uint64_t session, ShardOptions options)
    : options_(checked(std::move(options))),
      journal_(std::move(storage), {std::string{cluster_log_kind}, options_.segment_bytes, true},
               [this](const Record& record) { note_leases(record); }),
      last_commit_(options_.now()) {
  SessionRecord totals = ledger_.session();
  if (session != 0 && session < totals.session) {
    throw Error{Code::busy, "the queue was taken over by another executor"};
  }
  if (session > totals.session) {
    stored_leases_.clear();
    totals.session = session;
    journal_.write_session(totals);
  }
  restore_schedule();
}

// A task may kill the very process that holds its shard. Only a stored lease then tells on it.
void ClusterShard::note_leases(const Record& record) {
  if (const auto* lease = std::get_if<LeaseRecord>(&record)) {
    for (const TaskId id : lease->ids) {
      if (lease->token == 0) {
        stored_leases_.erase(id);
      } else {
        stored_leases_[id] = {.token = lease->token, .alone = lease->ids.size() == 1};
      }
    }
  } else if (const auto* task = std::get_if<TaskRecord>(&record)) {
    if (task->standing.stage == Stage::done) stored_leases_.erase(task->id);
  } else if (const auto* change = std::get_if<StandingRecord>(&record)) {
    stored_leases_.erase(change->id);
  } else if (const auto* totals = std::get_if<SessionRecord>(&record)) {
    // The first such record may be a copy, made after those before it were discarded.
    const uint64_t before = std::exchange(stored_session_, totals->session);
    if (before != 0 && before != totals->session) stored_leases_.clear();
  }
}

void ClusterShard::restore_schedule() {
  const Time now = options_.now();
  struct {
    TaskId first = 1;
    TaskId last = 0;
    uint32_t group = 0;
  } backlog;  // Fresh tasks in a row, which are scheduled in one step.
  const auto end_backlog = [&] {
    if (backlog.first > backlog.last) return;
    schedule_.add_ready(backlog.first, backlog.last, priority_of(backlog.first));
  };
  ledger_.places().walk(0, [&](TaskId id, Place place) {
    if (place.is_result) return true;
    if (ledger_.standing(id).stage != Stage::fresh) {
      reschedule(id, now);
    } else if (id == backlog.last + 1 && place.group == backlog.group) {
      backlog.last = id;
    } else {
      end_backlog();
      backlog = {id, id, place.group};
    }
    return true;
  });
  end_backlog();
  for (const auto& [id, lease] : std::exchange(stored_leases_, {})) {
    if (is_unfinished(id)) hold(id, lease.token, lease.alone, now);
  }
}

TaskId ClusterShard::put(const Run& run) {
  check_size("a function", run.function.size());
  for (const std::string_view payload : run.payloads) {
    check_size("a task", payload.size() + run.key.size());
  }
  if (const auto holder = ledger_.holder_of(run.key)) return *holder;

  const Time now = options_.now();
  Standing standing;
  if (run.delay > Time{0}) standing = {.stage = Stage::waiting, .due = after(now, run.delay)};
  uint32_t group = 0;
  for (size_t index = 0; index < run.payloads.size(); ++index) {
    const TaskId id = run.first_id + index;
    if (id <= ledger_.last_id()) continue;
    if (group == 0) group = group_for(run);
    skip_to(id);
    journal_.write_task({id, standing, run.key, run.payloads[index], group});
    reschedule(id, now);
  }
  return run.first_id;
}

void ClusterShard::skip_to(TaskId id) {
  const auto [session, last_id, skipped] = ledger_.session();
  if (id > last_id + 1) journal_.write_session({session, id - 1, skipped + (id - 1 - last_id)});
}

uint32_t ClusterShard::group_for(const Run& run) {
  const GroupRecord record{ledger_.unused_group_number(), run.priority, run.function};
  if (const auto known = ledger_.group_like(record)) return *known;
  journal_.write_group(record);
  return record.number;
}

Batch ClusterShard::lease(uint64_t token, size_t max_tasks, bool idle) {
  Batch batch{.exclusive = idle && has_suspects()};
  const int32_t ceiling = batch.exclusive ? suspect_priority : suspect_priority - 1;
  size_t size_bytes = 0;
  for (auto id = schedule_.first_ready(0, ceiling);
       id && batch.ids.size() < max_tasks && size_bytes < message_bytes;
       id = schedule_.first_ready(*id, ceiling)) {
    const bool alone = batch.exclusive || ledger_.standing(*id).lapses >= lapses_until_alone;
    if (alone && !batch.ids.empty()) break;
    const Place place = *ledger_.places().find(*id);
    const std::string record = journal_.read(place);
    size_bytes += record.size();
    if (place.group != 0 && !batch.groups.empty() && place.group != batch.groups.back()) {
      size_bytes += ledger_.group(place.group)->place.record_bytes;
    }
    batch.ids.push_back(*id);
    batch.groups.push_back(place.group);
    batch.payloads.emplace_back(std::get<TaskRecord>(decode(record)).payload);
    if (alone) break;
  }
  if (batch.ids.empty()) return batch;
  journal_.log().append(encode(LeaseRecord{token, batch.ids}));
  const Time now = options_.now();
  for (const TaskId id : batch.ids) hold(id, token, batch.ids.size() == 1, now);
  return batch;
}

bool ClusterShard::has_suspects() const { return schedule_.has_ready(suspect_priority); }

std::string ClusterShard::function(uint32_t group) {
  const Ledger::Group* found = ledger_.group(group);
  if (found == nullptr) return {};
  const std::string record = journal_.read(found->place);
  return std::string{std::get<GroupRecord>(decode(record)).bytes};
}

void ClusterShard::finish(std::span<const TaskId> ids, std::span<const std::string_view> results) {
  for (size_t index = 0; index < std::min(ids.size(), results.size()); ++index) {
    const TaskId id = ids[index];
    if (!is_unfinished(id)) continue;
    schedule_.remove(id, priority_of(id));
    journal_.write_task({id, {Stage::done}, ledger_.key_of(id), results[index]});
    news_.done.push_back(id);
    news_.results.emplace_back(results[index]);
  }
}

void ClusterShard::fail(Lease lease, std::string cause, int max_attempts) {
  if (!schedule_.hold_of(lease)) return;
  const Standing& last = ledger_.standing(lease.id);
  const int failures = last.failures + 1;
  if (failures >= max_attempts) {
    set_standing(lease.id, {Stage::dead, failures, {}, std::move(cause)});
  } else {
    const Time due = after(options_.now(), backoff(options_.queue, failures));
    set_standing(lease.id, {Stage::waiting, failures, due, {}, last.lapses});
  }
}

void ClusterShard::renew(uint64_t token, std::span<const TaskId> ids) {
  const Time now = options_.now();
  for (const TaskId id : ids) {
    if (const auto held = schedule_.hold_of({id, token})) hold(id, token, held->alone, now);
  }
}

void ClusterShard::release(uint64_t token, std::span<const TaskId> ids) {
  LeaseRecord record;
  for (const TaskId id : ids) {
    if (!schedule_.hold_of({id, token})) continue;
    schedule_.make_ready(id, priority_of(id));
    record.ids.push_back(id);
  }
  if (!record.ids.empty()) journal_.log().append(encode(record));
}

void ClusterShard::release_all(uint64_t token) {
  std::vector<TaskId> ids;
  for (const auto& [id, held] : schedule_.holds()) {
    if (held.token == token) ids.push_back(id);
  }
  release(token, ids);
}

void ClusterShard::dismiss(uint64_t holder, bool died) {
  std::vector<std::pair<TaskId, Hold>> ended;
  for (const auto& [id, held] : schedule_.holds()) {
    if (held.token != 0 && held.token >> token_holder_shift == holder) ended.emplace_back(id, held);
  }
  for (const auto& [id, held] : ended) {
    if (died) {
      lapse(id, held.alone);
    } else {
      release(held.token, {&id, 1});
    }
  }
}

std::vector<TaskId> ClusterShard::cancel(std::span<const TaskId> ids) {
  std::vector<TaskId> gone;
  for (const TaskId id : ids) {
    if (has(id)) {
      const auto held = schedule_.holds().find(id);
      const bool leased = held != schedule_.holds().end() && held->second.token != 0;
      if (leased || !is_unfinished(id)) continue;
      schedule_.remove(id, priority_of(id));
    }
    gone.push_back(id);
  }
  journal_.remove(gone, Leaving::dropped);
  return gone;
}

void ClusterShard::forget(std::span<const TaskId> ids, bool keep_keyed) {
  std::vector<TaskId> done;
  std::vector<TaskId> dead;
  for (const TaskId id : ids) {
    if (is_unfinished(id) || (keep_keyed && !ledger_.key_of(id).empty())) continue;
    (ledger_.dead().contains(id) ? dead : done).push_back(id);
  }
  journal_.remove(done, Leaving::done);
  journal_.remove(dead, Leaving::dropped);
}

size_t ClusterShard::retry(std::span<const TaskId> ids) {
  size_t letters = 0;
  for (const TaskId id : ids) {
    if (!ledger_.dead().contains(id)) continue;
    set_standing(id, {});
    ++letters;
  }
  return letters;
}

size_t ClusterShard::recall(std::span<const TaskId> ids) {
  size_t seen = 0;
  for (size_t size_bytes = 0; seen < ids.size() && size_bytes < message_bytes; ++seen) {
    const TaskId id = ids[seen];
    const Place* place = ledger_.places().find(id);
    if (place == nullptr) {
      news_.gone.push_back(id);
    } else if (place->is_result) {
      const std::string record = journal_.read(*place);
      news_.done.push_back(id);
      news_.results.emplace_back(std::get<TaskRecord>(decode(record)).payload);
      size_bytes += record.size();
    } else if (ledger_.dead().contains(id)) {
      size_bytes += news_.dead.emplace_back(id, ledger_.standing(id).cause).second.size();
    }
  }
  return seen;
}

std::vector<Stored> ClusterShard::results(TaskId after) {
  std::vector<Stored> page;
  size_t size_bytes = 0;
  ledger_.places().walk(after, [&](TaskId id, Place place) {
    if (!place.is_result) return true;
    const std::string record = journal_.read(place);
    const auto task = std::get<TaskRecord>(decode(record));
    page.push_back({id, std::string{task.key}, std::string{task.payload}});
    size_bytes += record.size();
    return size_bytes < message_bytes && page.size() < message_items;
  });
  return page;
}

std::vector<Stored> ClusterShard::dead_letters(TaskId after) {
  return list_dead(ledger_, after, 256, [this](Place place) { return journal_.read(place); });
}

Outcomes ClusterShard::commit() {
  end_holds();
  if (journal_.compact()) rewrite_leases();
  journal_.commit();
  return std::exchange(news_, {});
}

QueueCounts ClusterShard::counts() const {
  QueueCounts counts = ledger_.counts();
  counts.leased = schedule_.leased();
  counts.delayed = schedule_.delayed();
  counts.ready -= counts.leased + counts.delayed;
  return counts;
}

Time ClusterShard::until_next_end() const { return schedule_.next_end() - options_.now(); }

int32_t ClusterShard::priority_of(TaskId id) const {
  if (ledger_.standing(id).lapses >= options_.queue.max_attempts) return suspect_priority;
  const Ledger::Group* group = ledger_.group(ledger_.places().find(id)->group);
  return group == nullptr ? 0 : group->priority;
}

bool ClusterShard::is_unfinished(TaskId id) const {
  const Place* place = ledger_.places().find(id);
  return place != nullptr && !place->is_result && !ledger_.dead().contains(id);
}

void ClusterShard::hold(TaskId id, uint64_t token, bool alone, Time now) {
  schedule_.hold(id, {after(now, options_.queue.lease_time), token, alone}, priority_of(id));
}

// A shard that was itself stalled could not hear renewals, so it renews the leases instead.
void ClusterShard::end_holds() {
  const Time now = options_.now();
  if (now - std::exchange(last_commit_, now) > options_.queue.lease_time / 2) {
    for (const auto& [id, held] : std::unordered_map{schedule_.holds()}) {
      if (held.token != 0) hold(id, held.token, held.alone, now);
    }
  }
  while (const auto ended = schedule_.first_ended(now)) {
    const auto& [id, held] = *ended;
    if (held.token == 0) {
      schedule_.make_ready(id, priority_of(id));
    } else {
      lapse(id, held.alone);
    }
  }
}

// Each lapse narrows the suspicion: from a batch to a lone task, and from that to a task with the
// whole worker to itself. Only there is a death known to be the task's doing.
void ClusterShard::lapse(TaskId id, bool alone) {
  const Standing& last = ledger_.standing(id);
  if (last.lapses >= options_.queue.max_attempts) {
    set_standing(id, {Stage::dead,
                      last.failures + 1,
                      {},
                      "its worker died or stalled at each attempt, the last time with no other "
                      "task running"});
  } else {
    const int lapses = std::max(last.lapses + 1, alone ? lapses_until_alone : 0);
    set_standing(id, {Stage::waiting, last.failures, {}, {}, lapses});
  }
}

void ClusterShard::set_standing(TaskId id, Standing standing) {
  if (standing.stage == Stage::dead) news_.dead.emplace_back(id, standing.cause);
  journal_.write_standing(id, std::move(standing));
  reschedule(id, options_.now());
}

void ClusterShard::reschedule(TaskId id, Time now) {
  const Standing& standing = ledger_.standing(id);
  if (standing.stage == Stage::dead) {
    schedule_.remove(id, priority_of(id));
  } else if (standing.due <= now) {
    schedule_.make_ready(id, priority_of(id));
  } else {
    schedule_.hold(id, {.until = standing.due}, priority_of(id));
  }
}

// Compaction may have discarded their records.
void ClusterShard::rewrite_leases() {
  std::map<uint64_t, std::vector<TaskId>> leases;
  for (const auto& [id, held] : schedule_.holds()) {
    if (held.token != 0) leases[held.token].push_back(id);
  }
  for (auto& [token, ids] : leases) {
    std::ranges::sort(ids);
    journal_.log().append(encode(LeaseRecord{token, std::move(ids)}));
  }
}

}  // namespace octavo::queue
