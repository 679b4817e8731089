#include "base/threads.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <exception>
#include <fstream>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "base/trace.h"

namespace octavo {
namespace {

// The processors' worth of time that the container may use, or max_jobs when it has no quota.
int cgroup_quota() {
  double quota_us = 0;
  double period_us = 0;
  if (std::ifstream version2{"/sys/fs/cgroup/cpu.max"}) {
    version2 >> quota_us >> period_us;  // "max" leaves both at zero.
  } else {
    std::ifstream{"/sys/fs/cgroup/cpu/cpu.cfs_quota_us"} >> quota_us;
    std::ifstream{"/sys/fs/cgroup/cpu/cpu.cfs_period_us"} >> period_us;
  }
  if (quota_us <= 0 || period_us <= 0) return max_jobs;
  return static_cast<int>(std::min<double>(std::ceil(quota_us / period_us), max_jobs));
}

struct Loop {
  const std::function<void(size_t, int)>& body;
  const size_t count;
  const int lanes;
  const TraceContext trace = current_trace();
  std::atomic<size_t> next_index{0};
  std::atomic_flag failed{};
  std::exception_ptr error{};
  int lanes_taken = 1;  // This and the next are guarded by the pool's mutex.
  int helpers_inside = 0;

  void run(int lane) noexcept {
    const TraceScope scope{trace};
    try {
      for (size_t index = next_index++; index < count; index = next_index++) body(index, lane);
    } catch (...) {
      next_index = count;
      if (!failed.test_and_set()) error = std::current_exception();
    }
  }
};

// Callers work on their own loop and idle threads join in, so a busy pool never blocks a loop.
class Pool {
 public:
  void run(Loop& loop) {
    {
      const std::lock_guard lock{mutex_};
      for (; threads_ < loop.lanes - 1; ++threads_) std::thread{[this] { help(); }}.detach();
      open_.push_back(&loop);
    }
    for (int lane = 1; lane < loop.lanes; ++lane) loop_opened_.notify_one();
    loop.run(0);
    std::unique_lock lock{mutex_};
    std::erase(open_, &loop);
    helper_left_.wait(lock, [&] { return loop.helpers_inside == 0; });
  }

 private:
  [[noreturn]] void help() {
    std::unique_lock lock{mutex_};
    while (true) {
      loop_opened_.wait(lock, [&] { return !open_.empty(); });
      Loop& loop = *open_.front();
      const int lane = loop.lanes_taken++;
      if (loop.lanes_taken == loop.lanes) open_.pop_front();
      ++loop.helpers_inside;
      lock.unlock();
      loop.run(lane);
      lock.lock();
      if (--loop.helpers_inside == 0) helper_left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable loop_opened_;
  std::condition_variable helper_left_;
  std::deque<Loop*> open_;
  int threads_ = 0;
};

// Never destroyed: its threads outlive main. A forked child has none of them, so it starts anew.
Pool& shared_pool() {
  static Pool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
    return new Pool;
  }();
  return *pool;
}

}  // namespace

int thread_budget(int jobs) {
  if (jobs < 0 || jobs > max_jobs) {
    throw Error{Code::invalid_argument, concat("jobs is ", jobs),
                concat("give 1 to ", max_jobs, ", or 0 for every processor")};
  }
  if (jobs > 0) return jobs;
  static const int quota = cgroup_quota();
  cpu_set_t allowed;
  const int processors = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                             ? CPU_COUNT(&allowed)
                             : static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(processors, 1, quota);
}

void parallel_for(size_t count, int threads, const std::function<void(size_t, int)>& body) {
  Loop loop{body, count, static_cast<int>(std::min<size_t>(count, std::max(threads, 1)))};
  if (loop.lanes > 1) {
    shared_pool().run(loop);
  } else {
    loop.run(0);
  }
  if (loop.error) std::rethrow_exception(loop.error);
}

}  // namespace octavo
