// One shard of a queue on a cluster. Beyond the local queue's rules it stores results, priorities,
// delays and leases, and its submitter chooses the ids. docs/queue-format.md specifies its bytes.
//
// One thread at a time. Every call may be repeated, and none is confirmed before commit() returns.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "queue/journal.h"
#include "queue/rules.h"
#include "queue/schedule.h"

namespace octavo::queue {

// A lease's token is chosen by its consumer, whose own number is the token's upper part.
inline constexpr int token_holder_shift = 32;

inline constexpr int32_t max_priority = 1'000'000'000;  // And its negative is the least.

// Tasks with consecutive ids and one function.
struct Run {
  TaskId first_id = 0;
  std::string_view function;
  std::vector<std::string_view> payloads;
  int32_t priority = 0;
  Time delay{};
  std::string_view key;  // Only for a run of one.
};

struct Batch {
  std::vector<TaskId> ids;
  std::vector<uint32_t> groups;
  std::vector<std::string> payloads;
  bool exclusive = false;  // Nothing else may run on its worker: a lapse makes it a dead letter.
};

// How tasks ended.
struct Outcomes {
  std::vector<TaskId> done;
  std::vector<std::string> results;                  // One for each of `done`.
  std::vector<std::pair<TaskId, std::string>> dead;  // With their causes.
  std::vector<TaskId> gone;                          // Cancelled, forgotten or never put.
};

struct Stored {
  TaskId id = 0;
  std::string key;
  std::string bytes;  // A result, or a dead letter's cause.
  int failures = 0;
  std::string name;  // Of a dead letter's function.
};

// The dead letters above `after`, in order.
std::vector<Stored> list_dead(const Ledger& ledger, TaskId after, size_t max_letters,
                              const ReadRecord& read);

class ClusterShard {
 public:
  // Fences the last writer. Its leases stand if it was of the same session; a later session frees
  // them without blame, and an earlier one is refused with Code::busy. Session 0 joins the last.
  ClusterShard(std::unique_ptr<Storage> storage, uint64_t session, ShardOptions options);

  // Runs must come in the order of their ids. Returns the first id, or that of the key's holder.
  TaskId put(const Run& run);

  // The oldest ready tasks of the highest priority. A suspect, which must have a whole worker to
  // itself, goes only to a consumer that is `idle`, and then before all others.
  Batch lease(uint64_t token, size_t max_tasks, bool idle);
  bool has_suspects() const;
  std::string function(uint32_t group);

  // A task's first result counts, whoever holds it.
  void finish(std::span<const TaskId> ids, std::span<const std::string_view> results);

  // These pass over tasks that the token does not hold.
  void fail(Lease lease, std::string cause, int max_attempts);
  void renew(uint64_t token, std::span<const TaskId> ids);
  void release(uint64_t token, std::span<const TaskId> ids);
  void release_all(uint64_t token);

  // Ends a consumer's leases: as lapses if it `died`, else without blame.
  void dismiss(uint64_t holder, bool died);

  // Removes those that wait, and returns all that the shard does not hold afterwards.
  std::vector<TaskId> cancel(std::span<const TaskId> ids);
  void forget(std::span<const TaskId> ids, bool keep_keyed);  // Those that are done or dead.
  size_t retry(std::span<const TaskId> ids);                  // Those that are dead.

  // Adds to the news those that have ended, as far as fits one message. Returns how many it saw.
  size_t recall(std::span<const TaskId> ids);
  bool has(TaskId id) const { return ledger_.places().find(id) != nullptr; }

  // The next message's worth above `after`.
  std::vector<Stored> results(TaskId after);
  std::vector<Stored> dead_letters(TaskId after);

  // Ends the leases and delays that are due, syncs, and returns the news since the last call. Call
  // it at least every third of a lease.
  Outcomes commit();

  QueueCounts counts() const;
  Time until_next_end() const;

 private:
  void note_leases(const Record& record);
  void restore_schedule();
  void skip_to(TaskId id);
  uint32_t group_for(const Run& run);
  int32_t priority_of(TaskId id) const;
  bool is_unfinished(TaskId id) const;
  void hold(TaskId id, uint64_t token, bool alone, Time now);
  void end_holds();
  void lapse(TaskId id, bool alone);
  void set_standing(TaskId id, Standing standing);
  void reschedule(TaskId id, Time now);
  void rewrite_leases();

  const ShardOptions options_;
  std::unordered_map<TaskId, Hold> stored_leases_;  // While the log is opened.
  uint64_t stored_session_ = 0;
  Journal journal_;
  const Ledger& ledger_ = journal_.ledger();
  Schedule schedule_;
  Outcomes news_;
  Time last_commit_;
};

}  // namespace octavo::queue
