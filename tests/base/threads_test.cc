#include "base/threads.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <vector>

#include "base/throws.h"

namespace octavo {
namespace {

TEST(Threads, EachIndexRunsOnceAndLanesAreNeverShared) {
  std::vector<std::atomic<int>> runs(10000);
  std::vector<std::atomic<int>> inside(4);
  parallel_for(runs.size(), 4, [&](size_t index, int lane) {
    EXPECT_EQ(inside.at(lane)++, 0);
    ++runs[index];
    --inside[lane];
  });
  for (const auto& count : runs) ASSERT_EQ(count, 1);
}

TEST(Threads, LoopsNest) {
  std::atomic<int> runs = 0;
  parallel_for(8, 3, [&](size_t, int) { parallel_for(8, 3, [&](size_t, int) { ++runs; }); });
  EXPECT_EQ(runs, 64);
}

TEST(Threads, AnExceptionReachesTheCaller) {
  const auto body = [](size_t index, int) {
    if (index == 7) throw Error{Code::io, "seventh"};
  };
  EXPECT_THAT([&] { parallel_for(100, 3, body); }, Fails(Code::io, "seventh"));
}

TEST(Threads, AForkedChildGetsThreadsOfItsOwn) {
  const auto meet = [] {
    std::latch both{2};
    parallel_for(2, 2, [&](size_t, int) { both.arrive_and_wait(); });
  };
  meet();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    meet();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Threads, TheBudgetIsTheRequestOrTheMachine) {
  EXPECT_EQ(thread_budget(5), 5);
  EXPECT_GE(thread_budget(), 1);
  EXPECT_THAT([] { thread_budget(-1); }, Fails(Code::invalid_argument, "-1"));
}

}  // namespace
}  // namespace octavo
