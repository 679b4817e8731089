#include "queue/journal.h"

#include <utility>

namespace octavo::queue {

Journal::Journal(std::unique_ptr<Storage> storage, const LogOptions& options,
                 const std::function<void(const Record&)>& on_record)
    : segment_bytes_(options.segment_bytes),
      log_(std::move(storage), options, [&](std::string_view bytes, Position position) {
        const Record record = ledger_.replay(bytes, position);
        if (on_record) on_record(record);
      }) {
  ledger_.end_replay();
}

void Journal::write_task(const TaskRecord& record) { ledger_.add(record, append(encode(record))); }

void Journal::write_group(const GroupRecord& record) {
  ledger_.add(record, append(encode(record)));
}

void Journal::write_session(const SessionRecord& record) {
  append(encode(record));
  ledger_.add(record);
}

Position Journal::write_standing(TaskId id, Standing standing) {
  const Place place = append(encode(StandingRecord{id, standing}));
  ledger_.set_standing(id, std::move(standing));
  return place.position;
}

size_t Journal::remove(std::span<const TaskId> ids, Leaving leaving) {
  std::vector<TaskId> known;
  for (const TaskId id : ids) {
    if (ledger_.remove(id)) known.push_back(id);
  }
  const size_t count = known.size();
  if (leaving == Leaving::dropped) ledger_.count_dropped(count);
  if (count > 0) write_removal(std::move(known));
  return count;
}

// Copies the live tasks out of the oldest segments, so that no stuck task pins the log.
bool Journal::compact() {
  if (!is_wasteful()) return false;
  while (is_wasteful()) {
    bool totals_written = false;
    log_.discard_oldest([&](std::string_view bytes, Position position) {
      if (!std::exchange(totals_written, true)) {
        write_removal({});
        if (ledger_.session().session != 0) write_session(ledger_.session());
      }
      rescue(bytes, position);
    });
  }
  return true;
}

void Journal::commit() {
  if (std::exchange(has_written_, false)) {
    log_.sync();
  } else {
    log_.flush();
  }
}

// Waiting until half of the log is waste keeps the bytes copied in proportion to the bytes freed.
// Each takeover leaves a short segment, and each segment holds a file descriptor.
bool Journal::is_wasteful() const {
  const uint64_t size_bytes = log_.size_bytes();
  return size_bytes > 2 * (ledger_.live_bytes() + segment_bytes_) ||
         log_.segment_count() > 64 + 4 * size_bytes / segment_bytes_;
}

void Journal::rescue(std::string_view bytes, Position position) {
  Record record = decode(bytes);
  if (auto* task = std::get_if<TaskRecord>(&record)) {
    const Place* live = ledger_.places().find(task->id);
    if (live == nullptr || live->position != position) return;
    if (!live->is_result) task->standing = ledger_.standing(task->id);
    write_task(*task);
  } else if (const auto* group = std::get_if<GroupRecord>(&record)) {
    const Ledger::Group* live = ledger_.group(group->number);
    if (live != nullptr && live->place.position == position) write_group(*group);
  }
}

Place Journal::append(const std::string& bytes) {
  has_written_ = true;
  return {log_.append(bytes), static_cast<uint32_t>(bytes.size())};
}

void Journal::write_removal(std::vector<TaskId> ids) {
  append(encode(RemovalRecord{ledger_.last_id(), ledger_.dropped(), std::move(ids)}));
}

QueueReport inspect(Storage& storage, size_t max_letters, Time now) {
  Snapshot snapshot{storage, queue_log_kind};
  Ledger ledger;
  snapshot.replay([&](std::string_view record, Position at) { ledger.replay(record, at); });
  ledger.end_replay();
  return {ledger.counts_at(now), ledger.dead_letters(0, max_letters, [&](Place place) {
            return snapshot.read(place.position, place.record_bytes);
          })};
}

}  // namespace octavo::queue
