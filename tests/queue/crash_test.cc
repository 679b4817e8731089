// One workload, stopped at each of its storage steps by each kind of fault.
#include <algorithm>
#include <atomic>
#include <optional>
#include <thread>

#include "base/error.h"
#include "base/throws.h"
#include "queue/shard.h"
#include "queue/simulated_disk.h"

namespace octavo::queue {
namespace {

const ShardOptions small_segments{.queue = {.max_attempts = 2, .first_backoff = Time{0}},
                                  .segment_bytes = 256,
                                  .now = [] { return Time{1000}; }};

// What a queue should hold, kept without the queue's help.
struct Contents {
  std::map<TaskId, DeadLetter> live;  // Without their causes.
  std::map<TaskId, DeadLetter> dead;
  uint64_t done = 0;
  uint64_t dropped = 0;

  TaskId next_id() const { return live.size() + dead.size() + done + dropped + 1; }
  bool operator==(const Contents&) const = default;
};

Contents contents_of(Shard& shard) {
  const QueueCounts counts = shard.counts();
  Contents contents{.done = counts.done, .dropped = counts.dropped};
  std::vector<Lease> leases;
  for (auto tasks = shard.lease(100); !tasks.empty(); tasks = shard.lease(100)) {
    for (const auto& [lease, payload, key, failures] : tasks) {
      contents.live[lease.id] = {lease.id, payload, key, failures};
      leases.push_back(lease);
    }
  }
  for (const Lease lease : leases) shard.release(lease);
  for (const DeadLetter& letter : shard.dead_letters()) contents.dead[letter.id] = letter;
  return contents;
}

// Each action notes the states that it passes through before it calls the queue.
class Workload {
 public:
  explicit Workload(unsigned seed) : random_(seed) {}

  void act(Shard& shard) {
    const unsigned choice = random_() % 10;
    if (choice < 2) {
      put(shard);
    } else if (choice < 6) {
      acknowledge(shard);
    } else if (choice < 9) {
      fail(shard);
    } else {
      settle_dead_letter(shard);
    }
    possible_ = {possible_.back()};
  }

  // Nothing confirmed is lost, and the unconfirmed call is applied up to some point.
  void check_and_adopt(Shard& shard) {
    const Contents found = contents_of(shard);
    ASSERT_THAT(possible_, testing::Contains(found));
    possible_ = {found};
  }

 private:
  Contents& next_state() { return possible_.emplace_back(Contents{possible_.back()}); }

  void put(Shard& shard) {
    std::vector<NewTask> tasks;
    std::vector<TaskId> ids;
    for (int index = 0; index < 2; ++index) {
      Contents& state = next_state();
      const TaskId id = ids.emplace_back(state.next_id());
      tasks.push_back({std::string(random_() % 80, 'p'), index == 0 ? concat("key", id) : ""});
      state.live[id] = {id, tasks.back().payload, tasks.back().key};
    }
    EXPECT_EQ(shard.put(tasks), ids);
  }

  void acknowledge(Shard& shard) {
    if (possible_.back().live.empty()) return;
    Contents& state = next_state();
    const TaskId id = state.live.rbegin()->first;
    state.live.erase(id);
    ++state.done;
    shard.acknowledge({&id, 1});
  }

  void fail(Shard& shard) {
    for (const LeasedTask& task : shard.lease(1)) {
      Contents& state = next_state();
      if (++state.live.at(task.lease.id).failures == 2) {
        state.live.at(task.lease.id).cause = "broken";
        state.dead.insert(state.live.extract(task.lease.id));
      }
      EXPECT_TRUE(shard.fail(task.lease, "broken"));
    }
  }

  void settle_dead_letter(Shard& shard) {
    if (possible_.back().dead.empty()) return;
    Contents& state = next_state();
    const DeadLetter letter = state.dead.extract(state.dead.rbegin()->first).mapped();
    if (random_() % 2 == 0) {
      ++state.dropped;
      EXPECT_EQ(shard.drop_dead({&letter.id, 1}), 1);
    } else {
      state.live[letter.id] = {letter.id, letter.payload, letter.key};
      EXPECT_EQ(shard.retry_dead({&letter.id, 1}), 1);
    }
  }

  std::mt19937 random_;
  std::vector<Contents> possible_{1};
};

// Runs until the disk fails, if it does.
void run(SimulatedDisk& disk, Workload& workload, int actions) {
  std::optional<Shard> shard;
  try {
    shard.emplace(disk.storage(), small_segments);
    workload.check_and_adopt(*shard);
    for (int action = 0; action < actions; ++action) workload.act(*shard);
  } catch (const Error& failure) {
    ASSERT_TRUE(disk.has_failed()) << failure.what();
    ASSERT_EQ(failure.code(), Code::io) << failure.what();
    if (shard) {
      ASSERT_THAT([&] { shard->counts(); }, Fails(Code::io, "closed by an earlier failure"));
    }
  }
}

void fail_at_every_step(Fault fault, bool with_power_loss) {
  for (int step = 0; !testing::Test::HasFailure(); ++step) {
    SCOPED_TRACE(concat("step ", step));
    SimulatedDisk disk;
    Workload workload{7};
    disk.fail_at(step, fault);
    run(disk, workload, 90);
    if (!disk.has_failed()) {
      EXPECT_GT(disk.files().begin()->first, (SegmentName{1, 4}.text())) << "it must compact";
      return;
    }
    if (with_power_loss) disk.lose_power(step);

    // The recovery is cut short too, and what it accepted must outlast a later power loss.
    disk.fail_at(step % 11, Fault::crash);
    run(disk, workload, 3);
    disk.lose_power(step + 1);
    run(disk, workload, 3);
  }
}

TEST(Crash, APowerLossAtAnyStepKeepsWhatWasConfirmed) { fail_at_every_step(Fault::crash, true); }
TEST(Crash, SoDoesAKilledProcess) { fail_at_every_step(Fault::crash, false); }
TEST(Crash, SoDoesAFullDisk) { fail_at_every_step(Fault::full, false); }
TEST(Crash, SoDoesOneFailedWriteOrSync) { fail_at_every_step(Fault::once, false); }

TEST(Crash, LongRandomHistoriesKeepWhatWasConfirmed) {
  for (unsigned seed = 0; seed < 10 && !HasFailure(); ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    std::mt19937 random{seed};
    SimulatedDisk disk;
    Workload workload{seed};
    for (int life = 0; life < 60; ++life) {
      disk.fail_at(static_cast<int>(random() % 60), Fault::crash);
      run(disk, workload, 20);
      if (random() % 2 == 0) disk.lose_power(random());
    }
  }
}

TEST(Crash, ThreadsThatShareSyncsLoseNothingConfirmed) {
  for (int step = 10; step < 400; step += 13) {
    SimulatedDisk disk;
    disk.during_sync = [] { std::this_thread::yield(); };
    Shard shard{disk.storage(), small_segments};
    disk.fail_at(step, Fault::crash);
    std::vector<std::vector<TaskId>> confirmed(4);
    std::vector<std::jthread> threads;
    threads.reserve(confirmed.size());
    for (auto& ids : confirmed) {
      threads.emplace_back([&] {
        const std::vector<NewTask> tasks{{"kept"}, {std::string(100, 'x')}};
        const auto put_until_the_crash = [&] {
          while (true) {
            const auto pair = shard.put(tasks);
            ids.push_back(pair[0]);
            shard.acknowledge({&pair[1], 1});
          }
        };
        EXPECT_THAT(put_until_the_crash, Fails(Code::io, "Input/output error"));
      });
    }
    threads.clear();
    disk.lose_power(step);
    Shard reopened{disk.storage(), small_segments};
    const Contents found = contents_of(reopened);
    for (const auto& ids : confirmed) {
      for (const TaskId id : ids) ASSERT_TRUE(found.live.contains(id)) << step;
    }
  }
}

}  // namespace
}  // namespace octavo::queue
