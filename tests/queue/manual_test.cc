// The example of docs/queue-cpp.md, word for word.
#include <gtest/gtest.h>

#include "base/scratch_folder.h"
#include "octavo/queue.h"

namespace octavo {
namespace {

TEST(Manual, TheQueueRunsItsTaskOnce) {
  const CurrentScratchFolder folder;
  std::vector<std::string> done;
  const auto work_on = [&](const std::string& payload) { done.push_back(payload); };

  octavo::Queue queue{"jobs"};
  queue.put(std::vector<octavo::NewTask>{{.payload = "report.pdf", .key = "report"}});

  for (const octavo::LeasedTask& task : queue.lease(100)) {
    try {
      work_on(task.payload);
    } catch (const std::exception& failure) {
      queue.fail(task.lease, failure.what());
      continue;
    }
    queue.acknowledge({&task.lease.id, 1});
  }

  EXPECT_EQ(done, std::vector<std::string>{"report.pdf"});
  EXPECT_EQ(queue.counts().done, 1);
  EXPECT_TRUE(queue.lease(100).empty());
}

}  // namespace
}  // namespace octavo
