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
#include <utility>
#include <vector>

#include "octavo/queue.h"
#include "queue/index.h"
#include "queue/records.h"

namespace octavo::queue {

using ReadRecord = std::function<std::string(Place)>;

class Ledger {
 public:
  using Digest = std::pair<uint64_t, uint64_t>;

  struct Group {
    Place place;
    int32_t priority = 0;
    Digest digest;
    uint64_t tasks = 0;
  };

  // Returns the record, whose views point into `bytes`. end_replay follows the last.
  Record replay(std::string_view bytes, Position position);
  void end_replay();

  void add(const TaskRecord& record, Place place);
  void add(const GroupRecord& record, Place place);
  void add(const SessionRecord& record);
  void set_standing(TaskId id, Standing standing);
  bool remove(TaskId id);  // False for an unknown id.
  void count_dropped(uint64_t tasks) { dropped_ += tasks; }

  const Index& places() const { return places_; }
  const Standing& standing(TaskId id) const;  // A result's is fresh.
  const std::set<TaskId>& dead() const { return dead_; }
  std::optional<TaskId> holder_of(std::string_view key) const;
  std::string_view key_of(TaskId id) const;

  const Group* group(uint32_t number) const;
  std::optional<uint32_t> group_like(const GroupRecord& record) const;
  uint32_t unused_group_number() const;

  TaskId last_id() const { return last_id_; }
  uint64_t dropped() const { return dropped_; }
  SessionRecord session() const { return {session_, last_id_, skipped_}; }

  // At least what a log of the live tasks alone would take.
  uint64_t live_bytes() const { return live_bytes_; }

  // Every task that is neither dead nor done counts as ready,
  QueueCounts counts() const;
  QueueCounts counts_at(Time now) const;  // or as delayed.

  std::vector<DeadLetter> dead_letters(TaskId after, size_t max_letters,
                                       const ReadRecord& read) const;

 private:
  using Groups = std::unordered_map<uint32_t, Group>;

  void vacate(Place place);
  Groups::iterator erase_group(Groups::iterator group);

  Index places_;
  std::unordered_map<TaskId, Standing> standings_;  // Of the tasks that are not fresh.
  std::set<TaskId> dead_;
  std::map<std::string, TaskId, std::less<>> ids_by_key_;
  std::unordered_map<TaskId, decltype(ids_by_key_)::iterator> keys_by_id_;
  Groups groups_;
  std::map<Digest, uint32_t> groups_by_digest_;
  uint32_t last_group_ = 0;
  bool replaying_ = true;
  TaskId last_id_ = 0;
  uint64_t session_ = 0;
  uint64_t skipped_ = 0;
  uint64_t results_ = 0;
  uint64_t dropped_ = 0;
  uint64_t live_bytes_ = 0;
};

}  // namespace octavo::queue
