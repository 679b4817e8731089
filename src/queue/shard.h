// The queue's rules, over any storage and clock. octavo/queue.h describes the methods.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "octavo/queue.h"
#include "queue/journal.h"
#include "queue/rules.h"
#include "queue/schedule.h"

namespace octavo::queue {

class Shard {
 public:
  Shard(std::unique_ptr<Storage> storage, ShardOptions options);

  std::vector<TaskId> put(std::span<const NewTask> tasks);
  std::vector<LeasedTask> lease(size_t max_tasks, Time wait = {}, const std::stop_token& stop = {});
  void acknowledge(std::span<const TaskId> ids);

  bool renew(Lease lease);
  bool release(Lease lease);
  bool fail(Lease lease, std::string cause);
  bool reject(Lease lease, std::string cause);

  std::vector<DeadLetter> dead_letters(TaskId after = 0, size_t max_letters = SIZE_MAX);
  size_t retry_dead(std::span<const TaskId> ids);
  size_t drop_dead(std::span<const TaskId> ids);

  QueueCounts counts();

 private:
  using Lock = std::unique_lock<std::mutex>;

  template <class Change>
  auto commit(Change change);
  template <class Look>
  auto observe(Look look);

  void wait_for_ready(Lock& lock, Time wait, const std::stop_token& stop);
  std::vector<LeasedTask> take_ready(size_t max_tasks);
  void end_holds();
  bool fail_attempt(Lease lease, std::string cause, int max_attempts);
  void blame(TaskId id, std::string cause, int max_attempts);
  void reschedule(TaskId id, Time now);

  void write_standing(TaskId id, Standing standing);

  const ShardOptions options_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Journal journal_;
  const Ledger& ledger_ = journal_.ledger();
  Log& log_ = journal_.log();
  Schedule schedule_;
  uint64_t last_token_;
  Position seen_;  // The newest record that lease() or a look at the queue has relied on.
};

}  // namespace octavo::queue
