#include "octavo/queue.h"

#include <atomic>
#include <optional>
#include <thread>

#include "base/files.h"
#include "base/scratch_folder.h"
#include "base/throws.h"
#include "queue/shard.h"
#include "queue/simulated_disk.h"

namespace octavo::queue {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using Ids = std::vector<TaskId>;
using Tasks = std::vector<NewTask>;

Ids ids_of(const std::vector<LeasedTask>& tasks) {
  Ids ids;
  ids.reserve(tasks.size());
  for (const LeasedTask& task : tasks) ids.push_back(task.lease.id);
  return ids;
}

// A shard with the default options, whose clock the test turns.
class Rules : public testing::Test {
 protected:
  Rules() { reopen(); }

  void reopen() {
    shard.reset();
    disk.lose_power(1);
    shard.emplace(disk.storage(),
                  ShardOptions{.segment_bytes = 1024, .now = [this] { return now; }});
  }
  Lease lease_one() { return shard->lease(1).at(0).lease; }

  SimulatedDisk disk;
  Time now = 1000h;
  std::optional<Shard> shard;
};

TEST_F(Rules, TasksComeOldestFirstAndGoWhenAcknowledged) {
  EXPECT_THAT(shard->put(Tasks{{"a"}, {"b"}, {"c"}}), ElementsAre(1, 2, 3));
  const auto first = shard->lease(2);
  EXPECT_EQ(first.at(1).payload, "b");
  EXPECT_TRUE(shard->release(first[0].lease));
  EXPECT_THAT(ids_of(shard->lease(9)), ElementsAre(1, 3));
  shard->acknowledge(Ids{1, 1, 3, 77});
  shard->acknowledge(Ids{1});
  EXPECT_EQ(shard->counts(), (QueueCounts{.leased = 1, .done = 2}));
}

TEST_F(Rules, AKeyHoldsOneTaskUntilThatLeaves) {
  EXPECT_THAT(shard->put(Tasks{{"a", "k"}, {"b", "k"}, {"c"}, {"c"}}), ElementsAre(1, 1, 2, 3));
  shard->reject(lease_one(), "no");
  reopen();
  EXPECT_THAT(shard->put(Tasks{{"d", "k"}}), ElementsAre(1));
  EXPECT_EQ(shard->drop_dead(Ids{1, 1, 2}), 1);
  EXPECT_THAT(shard->put(Tasks{{"d", "k"}}), ElementsAre(4));
}

TEST_F(Rules, FailuresBackOffAcrossRestartsAndEndInADeadLetter) {
  shard->put(Tasks{{"a", "k"}});
  for (const Time backoff : {1s, 2s}) {
    EXPECT_TRUE(shard->fail(lease_one(), "early"));
    reopen();
    now += backoff - 1ms;
    EXPECT_EQ(shard->counts(), QueueCounts{.delayed = 1});
    EXPECT_EQ(inspect(*disk.storage(), 0, now).counts, QueueCounts{.delayed = 1});
    now += 1ms;
  }
  shard->fail(lease_one(), "last");
  EXPECT_THAT(shard->dead_letters(), ElementsAre(DeadLetter{1, "a", "k", 3, "last"}));
  EXPECT_THAT(shard->dead_letters(1), IsEmpty());
  EXPECT_EQ(shard->retry_dead(Ids{1, 1, 2}), 1);
  EXPECT_EQ(shard->lease(1).at(0).failures, 0);
}

TEST_F(Rules, AClockSetBackDelaysNoTaskPastTheLongestBackoff) {
  shard->put(Tasks{{"a"}});
  shard->fail(lease_one(), "no");
  now -= 500h;
  reopen();
  now += 5min;
  EXPECT_EQ(shard->counts(), QueueCounts{.ready = 1});
}

TEST_F(Rules, ARenewedTaskRunsOnce) {
  shard->put(Tasks{{"long"}});
  const Lease lease = lease_one();
  for (int renewal = 0; renewal < 20; ++renewal) {
    now += 30s;
    EXPECT_THAT(shard->lease(1), IsEmpty());
    EXPECT_TRUE(shard->renew(lease));
  }
}

TEST_F(Rules, AnOldLeaseChangesNothing) {
  shard->put(Tasks{{"a"}});
  const Lease before_restart = lease_one();
  reopen();
  const Lease released = lease_one();
  shard->release(released);
  lease_one();
  for (const Lease old : {before_restart, released, Lease{1, 0}}) {
    EXPECT_FALSE(shard->renew(old) || shard->release(old) || shard->fail(old, "") ||
                 shard->reject(old, ""));
  }
  EXPECT_EQ(shard->counts(), QueueCounts{.leased = 1});
}

TEST_F(Rules, ATaskThatKillsItsWorkerDiesAloneEvenAcrossRestarts) {
  shard->put(Tasks{{"a"}, {"poison"}, {"b"}, {"c"}});
  int killed_workers = 0;
  for (int round = 0; round < 20; ++round) {
    const auto batch = shard->lease(4);
    if (std::ranges::count(batch, "poison", &LeasedTask::payload) > 0) {
      ++killed_workers;
    } else {
      for (const LeasedTask& task : batch) EXPECT_EQ(task.failures, 0);
      shard->acknowledge(ids_of(batch));
    }
    now += 1min;
    shard->counts();
    reopen();
  }
  EXPECT_EQ(killed_workers, 4);  // Once in the batch, and three times alone.
  EXPECT_EQ(shard->counts(), (QueueCounts{.dead = 1, .done = 3}));
  EXPECT_THAT(shard->dead_letters().at(0).cause, testing::HasSubstr("lease ran out"));
}

TEST_F(Rules, AStopOfTheProgramIsNoTasksFault) {
  shard->put(Tasks{{"a"}, {"b"}});
  for (int stop = 0; stop < 10; ++stop) {
    lease_one();
    now += 1h;
    reopen();
  }
  const auto tasks = shard->lease(2);
  EXPECT_THAT(ids_of(tasks), ElementsAre(1, 2));
  EXPECT_EQ(tasks.at(0).failures, 0);
}

TEST_F(Rules, AStuckTaskDoesNotPinTheLog) {
  shard->put(Tasks{{"stuck", "k"}});
  lease_one();
  const Tasks batch(20, {"some thirty bytes of a payload"});
  for (int round = 0; round < 1000; ++round) {
    shard->acknowledge(shard->put(batch));
    size_t log_bytes = 0;
    for (const auto& [name, bytes] : disk.files()) log_bytes += bytes.size();
    ASSERT_LT(log_bytes, 2200);
    ASSERT_LE(disk.files().size(), 8);
  }
  reopen();
  EXPECT_EQ(shard->counts(), (QueueCounts{.ready = 1, .done = 20000}));
  EXPECT_EQ(shard->lease(1).at(0).payload, "stuck");
  EXPECT_THAT(shard->put(Tasks{{"", "k"}, {"new"}}), ElementsAre(1, 20002));
}

TEST_F(Rules, AnOversizedTaskRefusesItsWholeBatch) {
  Tasks tasks{{"small"}, {"", "k"}};
  tasks[1].payload.resize(max_task_bytes);
  EXPECT_THAT([&] { shard->put(tasks); }, Fails(Code::limit_exceeded, "67108865 bytes"));
  EXPECT_EQ(shard->counts(), QueueCounts{});
}

TEST(Records, ForeignBytesDecodeOrAreRefused) {
  EXPECT_THAT([] { decode("\x09"); }, Fails(Code::mismatch, "type 9, from a later release"));
  const std::string sound = encode(TaskRecord{300, {Stage::dead, 3, 5s, "why"}, "key", ""});
  for (size_t size = 0; size < sound.size(); ++size) {
    EXPECT_THAT([&] { decode(sound.substr(0, size)); }, Fails(Code::damaged, "malformed"));
  }
  EXPECT_THAT([] { decode("\x01" + std::string(20, '\xff')); }, Fails(Code::damaged, "malformed"));
}

TEST(IdSet, AgreesWithAPlainSet) {
  std::mt19937 random{1};
  IdSet runs;
  std::set<TaskId> plain;
  for (int round = 0; round < 5000; ++round) {
    const TaskId id = 1 + random() % 30;
    if (random() % 2 == 0) {
      runs.erase(id);
      plain.erase(id);
    } else if (plain.insert(id).second) {
      runs.insert(id, id);
    }
    const TaskId probe = random() % 32;
    const auto above = plain.upper_bound(probe);
    ASSERT_EQ(runs.first_above(probe).value_or(0), above == plain.end() ? 0 : *above);
  }
}

TEST(Queue, ASecondWriterIsRefusedAndAReaderIsNot) {
  const ScratchFolder scratch;
  const fs::path folder = scratch / "new/очередь one/";
  {
    Queue first{folder};
    first.put(Tasks{{"a"}});
    EXPECT_THAT([&] { Queue{folder}; }, Fails(Code::busy, "in use by another writer"));
    EXPECT_EQ(inspect_queue(folder).counts, QueueCounts{.ready = 1});
  }
  EXPECT_EQ(Queue{folder}.lease(1).at(0).payload, "a");
}

TEST(Queue, WriterThatIsEndingIsWaitedFor) {
  const ScratchFolder scratch;
  std::optional<Queue> first{std::in_place, scratch / "queue"};
  first->put(Tasks{{"a"}});
  const std::jthread ending{[&] {
    std::this_thread::sleep_for(20ms);
    first.reset();
  }};
  EXPECT_EQ(Queue{scratch / "queue"}.lease(1).at(0).payload, "a");
}

TEST(Queue, WrongFoldersAndOptionsAreNamed) {
  const ScratchFolder scratch;
  replace_file(scratch / "file", "");
  EXPECT_THAT([&] { Queue{scratch / "file"}; }, Fails(Code::io, "cannot create the folder"));
  EXPECT_THAT([&] { Queue{""}; }, Fails(Code::invalid_argument, "name is empty"));
  EXPECT_THAT([&] { Queue(scratch / "q", {.max_attempts = 0}); },
              Fails(Code::invalid_argument, "max_attempts is 0"));
  EXPECT_THAT([&] { inspect_queue(scratch / "q"); }, Fails(Code::not_found, "No such"));
}

TEST(Queue, DamageUnderAnOpenQueueIsReportedAndStrandsNoTask) {
  const ScratchFolder folder;
  Queue queue{folder.path()};
  queue.put(Tasks{{"a"}, {"b"}});
  File{folder / SegmentName{}.text(), File::Mode::append}.truncate(80);
  EXPECT_THAT([&] { queue.lease(2); }, Fails(Code::damaged, "at byte 77"));
  EXPECT_EQ(queue.counts(), QueueCounts{.ready = 2});
}

TEST(Queue, AWaitEndsWithAPutALapseOrItsTime) {
  const ScratchFolder folder;
  Queue queue{folder.path(), {.lease_time = 5ms, .first_backoff = 5ms}};
  EXPECT_THAT(queue.lease(1, 2ms), IsEmpty());
  const std::jthread producer{[&] { queue.put(Tasks{{"a"}}); }};
  EXPECT_EQ(queue.lease(1, Time::max()).at(0).failures, 0);
  EXPECT_EQ(queue.lease(1, Time::max()).at(0).failures, 1);
}

TEST(Queue, ThreadsGetEachTaskOnceAndStopWhenAsked) {
  const ScratchFolder folder;
  Queue queue{folder.path(), {.lease_time = Time::max()}};
  std::vector<std::atomic<int>> runs(400);
  std::atomic<size_t> finished = 0;
  const auto work = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Ids ids = ids_of(queue.lease(7, Time::max(), stop));
      for (const TaskId id : ids) ++runs.at(id - 1);
      queue.acknowledge(ids);
      finished += ids.size();
      finished.notify_one();
    }
  };
  const std::jthread workers[] = {std::jthread{work}, std::jthread{work}, std::jthread{work}};
  for (size_t put = 0; put < runs.size(); put += 20) queue.put(Tasks(20));
  for (size_t seen = 0; seen < runs.size(); seen = finished) finished.wait(seen);
  EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), runs.size());
  EXPECT_EQ(queue.counts(), QueueCounts{.done = runs.size()});
}

// The fixture is never remade: it stands for the folders that users have.
TEST(Queue, OpensAFolderOfFormat1) {
  const ScratchFolder folder;
  fs::copy(OCTAVO_SOURCE_DIR "/tests/queue/fixtures/format-1", folder.path());
  const QueueCounts counts{.ready = 3, .dead = 1, .done = 13, .dropped = 1};
  EXPECT_EQ(inspect_queue(folder.path()).counts, counts);
  Queue queue{folder.path()};
  EXPECT_EQ(queue.counts(), counts);
  EXPECT_THAT(queue.dead_letters(), ElementsAre(DeadLetter{1, "dead", "first", 1, "rejected"}));
  EXPECT_EQ(queue.lease(9).at(0).failures, 1);
  const auto rest = queue.lease(9);
  EXPECT_THAT(ids_of(rest), ElementsAre(4, 18));
  EXPECT_EQ(rest.at(0).payload, std::string("\0\xff", 2));
  EXPECT_EQ(rest.at(1).payload, std::string(200, 'z'));
  EXPECT_THAT(queue.put(Tasks{{"", "ключ"}, {"new"}}), ElementsAre(4, 19));
}

}  // namespace
}  // namespace octavo::queue
