#include "queue/ledger.h"

#include <algorithm>
#include <utility>

namespace octavo::queue {
namespace {

// The most that a standing adds to its task's record.
uint64_t standing_bytes(const Standing& standing) { return 20 + standing.cause.size(); }

}  // namespace

void Ledger::replay(std::string_view bytes, Position position) {
  Record record = decode(bytes);
  if (const auto* task = std::get_if<TaskRecord>(&record)) {
    add(*task, {position, static_cast<uint32_t>(bytes.size())});
  } else if (auto* change = std::get_if<StandingRecord>(&record)) {
    // An unknown task's record was discarded; if the task lives, a complete copy follows.
    if (places_.contains(change->id)) set_standing(change->id, std::move(change->standing));
  } else {
    const auto& removal = std::get<RemovalRecord>(record);
    last_id_ = std::max(last_id_, removal.last_id);
    dropped_ = removal.dropped;
    for (const TaskId id : removal.ids) remove(id);
  }
}

void Ledger::add(const TaskRecord& record, Place place) {
  const auto [entry, is_new] = places_.try_emplace(record.id);
  if (!is_new) live_bytes_ -= frame_header_bytes + entry->second.record_bytes;
  live_bytes_ += frame_header_bytes + place.record_bytes;
  entry->second = place;
  last_id_ = std::max(last_id_, record.id);
  set_standing(record.id, record.standing);
  if (is_new && !record.key.empty()) {
    const auto [key, is_free] = ids_by_key_.emplace(record.key, record.id);
    if (is_free) keys_by_id_.emplace(record.id, key);
  }
}

void Ledger::set_standing(TaskId id, Standing standing) {
  if (const auto old = standings_.extract(id)) {
    live_bytes_ -= standing_bytes(old.mapped());
    dead_.erase(id);
  }
  if (standing.stage == Stage::fresh) return;
  if (standing.stage == Stage::dead) dead_.insert(id);
  live_bytes_ += standing_bytes(standing);
  standings_.emplace(id, std::move(standing));
}

bool Ledger::remove(TaskId id) {
  const auto task = places_.extract(id);
  if (!task) return false;
  live_bytes_ -= frame_header_bytes + task.mapped().record_bytes;
  set_standing(id, {});
  if (const auto key = keys_by_id_.extract(id)) ids_by_key_.erase(key.mapped());
  return true;
}

const Standing& Ledger::standing(TaskId id) const {
  static const Standing fresh;
  const auto found = standings_.find(id);
  return found == standings_.end() ? fresh : found->second;
}

std::optional<TaskId> Ledger::holder_of(const std::string& key) const {
  const auto found = ids_by_key_.find(key);
  if (found == ids_by_key_.end()) return std::nullopt;
  return found->second;
}

QueueCounts Ledger::counts() const {
  return {.ready = places_.size() - dead_.size(),
          .dead = dead_.size(),
          .done = last_id_ - places_.size() - dropped_,
          .dropped = dropped_};
}

std::vector<DeadLetter> Ledger::dead_letters(TaskId after, size_t max_letters,
                                             const std::function<std::string(Place)>& read) const {
  std::vector<DeadLetter> letters;
  for (auto id = dead_.upper_bound(after); id != dead_.end() && letters.size() < max_letters;
       ++id) {
    const std::string bytes = read(places_.at(*id));
    const auto task = std::get<TaskRecord>(decode(bytes));
    const Standing& last = standing(*id);
    letters.push_back(
        {*id, std::string{task.payload}, std::string{task.key}, last.failures, last.cause});
  }
  return letters;
}

}  // namespace octavo::queue
