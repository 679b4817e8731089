// A durable task queue in one folder. docs/queue-cpp.md gives its promises.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "octavo/error.h"

namespace octavo {

// Counted from 1 in the order of putting. A confirmed id is never given again.
using TaskId = uint64_t;

inline constexpr size_t max_task_bytes = size_t{64} << 20;  // Payload and key together.

struct NewTask {
  std::string payload;
  std::string key;  // Optional. While a task with this key is in the queue, no second is added.
};

// One delivery of a task.
struct Lease {
  TaskId id = 0;
  uint64_t token = 0;
};

struct LeasedTask {
  Lease lease;
  std::string payload;
  std::string key;
  int failures = 0;  // Of earlier attempts.
};

struct DeadLetter {
  TaskId id = 0;
  std::string payload;
  std::string key;
  int failures = 0;
  std::string cause;  // Of the last failure.

  bool operator==(const DeadLetter&) const = default;
};

struct QueueCounts {
  uint64_t ready = 0;
  uint64_t leased = 0;
  uint64_t delayed = 0;  // Waiting out a back-off.
  uint64_t dead = 0;
  uint64_t done = 0;     // Since the folder was made.
  uint64_t dropped = 0;  // Dead letters, likewise.

  bool operator==(const QueueCounts&) const = default;
};

struct QueueOptions {
  int max_attempts = 3;
  std::chrono::milliseconds lease_time = std::chrono::minutes{1};  // milliseconds::max(): no end.
  std::chrono::milliseconds first_backoff = std::chrono::seconds{1};  // Doubles with each failure.
  std::chrono::milliseconds max_backoff = std::chrono::minutes{5};
};

// The one writer of a queue folder. Every method may be called from several threads at once, and
// what it changed survives a power loss once it returns. Delivery is at least once. After the disk
// has failed a write, every method throws until the folder is opened again.
class Queue {
 public:
  // Creates the folder or carries on in it; tasks that were leased are ready again, without blame.
  // Throws Code::busy while another Queue has the folder.
  explicit Queue(const std::filesystem::path& folder, const QueueOptions& options = {});
  Queue(Queue&&) noexcept;
  Queue& operator=(Queue&&) noexcept;
  ~Queue();

  // Returns each task's id, or that of the task which already has its key.
  std::vector<TaskId> put(std::span<const NewTask> tasks);

  // Up to `max_tasks` ready tasks, oldest first. With none ready, waits for at most `wait`, or
  // until `stop`, and may return none.
  std::vector<LeasedTask> lease(size_t max_tasks, std::chrono::milliseconds wait = {},
                                const std::stop_token& stop = {});

  // The tasks are done, whoever holds them now. Unknown ids are passed over, so it may be repeated.
  void acknowledge(std::span<const TaskId> ids);

  // These four return false, and change nothing, when the lease is no longer the task's.
  bool renew(Lease lease);                      // For another lease_time from now.
  bool release(Lease lease);                    // Ready again, without blame.
  bool fail(Lease lease, std::string cause);    // Retried after a back-off, up to max_attempts.
  bool reject(Lease lease, std::string cause);  // A dead letter at once.

  // In the order of their ids, from the first above `after`.
  std::vector<DeadLetter> dead_letters(TaskId after = 0, size_t max_letters = SIZE_MAX);

  // Both pass over ids that are not dead letters, and return how many were.
  size_t retry_dead(std::span<const TaskId> ids);  // Ready again, with all its attempts.
  size_t drop_dead(std::span<const TaskId> ids);

  QueueCounts counts();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct QueueReport {
  QueueCounts counts;  // Only the writer knows of leases: here their tasks count as ready.
  std::vector<DeadLetter> dead_letters;
};

// Reads a queue folder and changes nothing, whether or not a Queue has it open.
QueueReport inspect_queue(const std::filesystem::path& folder, size_t max_letters = SIZE_MAX);

}  // namespace octavo
