// The thread budget and the pool that data-parallel loops share.
#pragma once

#include <cstddef>
#include <functional>

namespace octavo {

inline constexpr int max_jobs = 1024;

// `jobs` when positive; for 0, the processors that the affinity mask and the cgroup quota allow.
// Throws outside 0 to max_jobs.
int thread_budget(int jobs = 0);

// Calls body(index, lane) for each index below `count`, on at most `threads` threads, the caller's
// among them. Indices are handed out in order, one at a time. `lane` is below `threads` and no two
// running calls share one, so it can pick scratch memory. The first exception stops the handing out
// and is rethrown. Safe to call from several threads, from inside a body, and after a fork.
void parallel_for(size_t count, int threads, const std::function<void(size_t, int)>& body);

}  // namespace octavo
