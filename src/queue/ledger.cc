#include "queue/ledger.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace octavo::queue {
namespace {

// The most that a standing adds to its task's record.
uint64_t standing_bytes(const Standing& standing) { return 25 + standing.cause.size(); }

uint64_t frame_bytes(Place place) {
  return place.record_bytes == 0 ? 0 : frame_header_bytes + place.record_bytes;
}

Ledger::Digest digest_of(const GroupRecord& record) {
  const auto [low, high] = XXH3_128bits_withSeed(record.bytes.data(), record.bytes.size(),
                                                 static_cast<uint32_t>(record.priority));
  return {low, high};
}

}  // namespace

Record Ledger::replay(std::string_view bytes, Position position) {
  Record record = decode(bytes);
  const Place place{position, static_cast<uint32_t>(bytes.size())};
  if (const auto* task = std::get_if<TaskRecord>(&record)) {
    add(*task, place);
  } else if (const auto* change = std::get_if<StandingRecord>(&record)) {
    // An unknown task's record was discarded; if the task lives, a complete copy follows.
    const Place* known = places_.find(change->id);
    if (known != nullptr && !known->is_result) set_standing(change->id, change->standing);
  } else if (const auto* removal = std::get_if<RemovalRecord>(&record)) {
    last_id_ = std::max(last_id_, removal->last_id);
    dropped_ = removal->dropped;
    for (const TaskId id : removal->ids) remove(id);
  } else if (const auto* group = std::get_if<GroupRecord>(&record)) {
    add(*group, place);
  } else if (const auto* session = std::get_if<SessionRecord>(&record)) {
    add(*session);
  }
  return record;
}

// Compaction reorders groups and their tasks, so only now is it known which are in use.
void Ledger::end_replay() {
  replaying_ = false;
  for (auto group = groups_.begin(); group != groups_.end();) {
    if (group->second.tasks > 0 && group->second.place.record_bytes == 0) {
      throw Error{Code::damaged, "the queue's log holds a task without its function"};
    }
    group = group->second.tasks == 0 ? erase_group(group) : std::next(group);
  }
}

void Ledger::add(const TaskRecord& record, Place place) {
  place.is_result = record.standing.stage == Stage::done;
  place.group = record.group;
  if (place.group != 0) ++groups_[place.group].tasks;
  last_group_ = std::max(last_group_, place.group);
  results_ += place.is_result;
  live_bytes_ += frame_bytes(place);
  vacate(places_.set(record.id, place));
  last_id_ = std::max(last_id_, record.id);
  set_standing(record.id, record.standing);
  if (!record.key.empty() && !keys_by_id_.contains(record.id)) {
    const auto [key, is_free] = ids_by_key_.emplace(record.key, record.id);
    if (is_free) keys_by_id_.emplace(record.id, key);
  }
}

void Ledger::add(const GroupRecord& record, Place place) {
  Group& group = groups_[record.number];
  live_bytes_ += frame_bytes(place) - frame_bytes(group.place);
  groups_by_digest_.erase(group.digest);
  group = {place, record.priority, digest_of(record), group.tasks};
  groups_by_digest_[group.digest] = record.number;
  last_group_ = std::max(last_group_, record.number);
}

void Ledger::add(const SessionRecord& record) {
  session_ = record.session;
  last_id_ = std::max(last_id_, record.last_id);
  skipped_ = record.skipped;
}

void Ledger::set_standing(TaskId id, Standing standing) {
  if (const auto old = standings_.extract(id)) {
    live_bytes_ -= standing_bytes(old.mapped());
    dead_.erase(id);
  }
  if (standing.stage == Stage::fresh || standing.stage == Stage::done) return;
  if (standing.stage == Stage::dead) dead_.insert(id);
  live_bytes_ += standing_bytes(standing);
  standings_.emplace(id, std::move(standing));
}

bool Ledger::remove(TaskId id) {
  const Place place = places_.erase(id);
  if (place.record_bytes == 0) return false;
  vacate(place);
  set_standing(id, {});
  if (const auto key = keys_by_id_.extract(id)) ids_by_key_.erase(key.mapped());
  return true;
}

void Ledger::vacate(Place place) {
  live_bytes_ -= frame_bytes(place);
  results_ -= place.is_result;
  if (place.group == 0) return;
  const auto group = groups_.find(place.group);
  if (--group->second.tasks == 0 && !replaying_) erase_group(group);
}

Ledger::Groups::iterator Ledger::erase_group(Groups::iterator group) {
  live_bytes_ -= frame_bytes(group->second.place);
  groups_by_digest_.erase(group->second.digest);
  return groups_.erase(group);
}

const Standing& Ledger::standing(TaskId id) const {
  static const Standing fresh;
  const auto found = standings_.find(id);
  return found == standings_.end() ? fresh : found->second;
}

std::optional<TaskId> Ledger::holder_of(std::string_view key) const {
  const auto found = ids_by_key_.find(key);
  if (found == ids_by_key_.end()) return std::nullopt;
  return found->second;
}

std::string_view Ledger::key_of(TaskId id) const {
  const auto found = keys_by_id_.find(id);
  return found == keys_by_id_.end() ? std::string_view{} : found->second->first;
}

const Ledger::Group* Ledger::group(uint32_t number) const {
  const auto found = groups_.find(number);
  return found == groups_.end() ? nullptr : &found->second;
}

std::optional<uint32_t> Ledger::group_like(const GroupRecord& record) const {
  const auto found = groups_by_digest_.find(digest_of(record));
  if (found == groups_by_digest_.end()) return std::nullopt;
  return found->second;
}

uint32_t Ledger::unused_group_number() const {
  uint32_t number = last_group_ + 1;
  while (number == 0 || groups_.contains(number)) ++number;
  return number;
}

QueueCounts Ledger::counts() const {
  const uint64_t unfinished = places_.size() - results_;
  return {.ready = unfinished - dead_.size(),
          .dead = dead_.size(),
          .done = last_id_ - skipped_ - unfinished - dropped_,
          .dropped = dropped_};
}

QueueCounts Ledger::counts_at(Time now) const {
  QueueCounts counts = this->counts();
  for (const auto& [id, standing] : standings_) {
    if (standing.stage != Stage::dead && standing.due > now) ++counts.delayed;
  }
  counts.ready -= counts.delayed;
  return counts;
}

std::vector<DeadLetter> Ledger::dead_letters(TaskId after, size_t max_letters,
                                             const ReadRecord& read) const {
  std::vector<DeadLetter> letters;
  for (auto id = dead_.upper_bound(after); id != dead_.end() && letters.size() < max_letters;
       ++id) {
    const std::string bytes = read(*places_.find(*id));
    const auto task = std::get<TaskRecord>(decode(bytes));
    const Standing& last = standing(*id);
    letters.push_back(
        {*id, std::string{task.payload}, std::string{task.key}, last.failures, last.cause});
  }
  return letters;
}

}  // namespace octavo::queue
