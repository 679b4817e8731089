#include "octavo/queue.h"

#include <utility>

#include "queue/shard.h"

namespace octavo {

struct Queue::State : queue::Shard {
  using Shard::Shard;
};

Queue::Queue(const std::filesystem::path& folder, const QueueOptions& options)
    : state_(std::make_unique<State>(queue::disk_storage(folder), queue::ShardOptions{options})) {}
Queue::Queue(Queue&&) noexcept = default;
Queue& Queue::operator=(Queue&&) noexcept = default;
Queue::~Queue() = default;

std::vector<TaskId> Queue::put(std::span<const NewTask> tasks) { return state_->put(tasks); }

std::vector<LeasedTask> Queue::lease(size_t max_tasks, std::chrono::milliseconds wait,
                                     const std::stop_token& stop) {
  return state_->lease(max_tasks, wait, stop);
}

void Queue::acknowledge(std::span<const TaskId> ids) { state_->acknowledge(ids); }
bool Queue::renew(Lease lease) { return state_->renew(lease); }
bool Queue::release(Lease lease) { return state_->release(lease); }
bool Queue::fail(Lease lease, std::string cause) { return state_->fail(lease, std::move(cause)); }

bool Queue::reject(Lease lease, std::string cause) {
  return state_->reject(lease, std::move(cause));
}

std::vector<DeadLetter> Queue::dead_letters(TaskId after, size_t max_letters) {
  return state_->dead_letters(after, max_letters);
}

size_t Queue::retry_dead(std::span<const TaskId> ids) { return state_->retry_dead(ids); }
size_t Queue::drop_dead(std::span<const TaskId> ids) { return state_->drop_dead(ids); }
QueueCounts Queue::counts() { return state_->counts(); }

QueueReport inspect_queue(const std::filesystem::path& folder, size_t max_letters) {
  return queue::inspect(*queue::disk_storage(folder), max_letters, queue::steady_time_of_day()());
}

}  // namespace octavo
