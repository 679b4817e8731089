// The rules of a cluster's shard, on a simulated disk and clock.
#include "queue/cluster_shard.h"

#include <optional>

#include "base/error.h"
#include "base/throws.h"
#include "queue/arbitrary_log.h"
#include "queue/simulated_disk.h"

namespace octavo::queue {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Ids = std::vector<TaskId>;
using Texts = std::vector<std::string_view>;

constexpr uint64_t token_of(uint64_t holder) { return holder << token_holder_shift; }

class Cluster : public testing::Test {
 protected:
  ShardOptions options() {
    return {.queue = {.lease_time = Time{100}, .first_backoff = Time{0}},
            .segment_bytes = 256,
            .now = [this] { return now_; }};
  }

  ClusterShard open(uint64_t session = 1) { return {disk_.storage(), session, options()}; }

  static void put(ClusterShard& shard, TaskId first, size_t count) {
    shard.put({.first_id = first, .function = "f", .payloads = Texts(count, "payload")});
  }

  SimulatedDisk disk_;
  Time now_{1000};
};

TEST_F(Cluster, ARepeatedPutAddsOnlyWhatIsNew) {
  ClusterShard shard = open();
  put(shard, 1, 2);
  shard.finish(Ids{1}, Texts{"one"});
  shard.forget(Ids{1}, false);
  put(shard, 1, 3);
  put(shard, 1000, 1);
  EXPECT_EQ(shard.counts(), (QueueCounts{.ready = 3, .done = 1}));
  EXPECT_THAT(shard.lease(token_of(1), 9, true).ids, ElementsAre(2, 3, 1000));
}

TEST_F(Cluster, LeasesOutliveTheirShardButNotTheirSession) {
  ClusterShard first = open();
  put(first, 1, 3);
  first.lease(token_of(1), 2, true);
  first.commit();
  EXPECT_EQ(open().counts(), (QueueCounts{.ready = 1, .leased = 2}));
  ClusterShard later = open(2);
  later.commit();
  EXPECT_EQ(later.counts(), QueueCounts{.ready = 3});
  EXPECT_THAT([&] { open(1); }, Fails(Code::busy, "taken over"));
}

TEST_F(Cluster, AFencedWriterConfirmsNothingAndSpoilsNothing) {
  ClusterShard old = open();
  put(old, 1, 1);
  old.commit();
  ClusterShard successor = open();
  put(old, 2, 1);
  EXPECT_THAT([&] { old.commit(); }, Fails(Code::busy, "taken over by another writer"));
  successor.finish(Ids{1}, Texts{"one"});
  successor.commit();
  EXPECT_EQ(open().counts(), QueueCounts{.done = 1});
  EXPECT_THAT([&] { successor.commit(); }, Fails(Code::busy, "taken over"));
}

TEST_F(Cluster, AFencedWriterWhoseSyncFailsCutsNothing) {
  ClusterShard old = open();
  put(old, 1, 1);
  disk_.during_sync = [&, is_first = true]() mutable {
    if (!std::exchange(is_first, false)) return;
    open().commit();
    disk_.fail_at(0, Fault::once);
  };
  EXPECT_THAT([&] { old.commit(); }, Fails(Code::io, "Input/output error"));
  EXPECT_EQ(open().counts(), QueueCounts{.ready = 1});
}

TEST_F(Cluster, ATakeoverAtAnySyncKeepsWhatWasConfirmed) {
  for (int syncs = 0; syncs < 60; ++syncs) {
    disk_.set_files({});
    ClusterShard old = open();
    std::optional<ClusterShard> successor;
    disk_.during_sync = [&, left = syncs]() mutable {
      if (left-- == 0) successor.emplace(disk_.storage(), 1, options());
    };
    TaskId confirmed = 0;
    const auto work_until_fenced = [&] {
      for (TaskId id = 1;; id += 2) {
        put(old, id, 2);
        old.cancel(Ids{id + 1});
        old.commit();
        confirmed = id;
      }
    };
    EXPECT_THAT(work_until_fenced, Fails(Code::busy, "taken over"));
    disk_.during_sync = [] {};
    successor->commit();
    disk_.lose_power(syncs);
    const ClusterShard last = open();
    for (TaskId id = 1; id <= confirmed; id += 2) ASSERT_TRUE(last.has(id)) << syncs;
  }
}

TEST_F(Cluster, SuspicionNarrowsFromABatchToATaskWithAWorkerToItself) {
  ClusterShard shard = open();
  put(shard, 1, 2);
  for (const size_t batch_size : {2, 2, 1}) {
    EXPECT_EQ(shard.lease(token_of(7), 9, false).ids.size(), batch_size);
    shard.dismiss(7, true);
  }
  EXPECT_TRUE(shard.has_suspects());
  EXPECT_THAT(shard.lease(token_of(8), 9, false).ids, ElementsAre(2));
  EXPECT_THAT(shard.lease(token_of(8), 9, false).ids, IsEmpty());
  EXPECT_TRUE(shard.lease(token_of(7), 9, true).exclusive);
  shard.dismiss(7, false);
  EXPECT_THAT(shard.commit().dead, IsEmpty());
  EXPECT_THAT(shard.lease(token_of(7), 9, true).ids, ElementsAre(1));
  shard.dismiss(7, true);
  EXPECT_THAT(shard.commit().dead, ElementsAre(testing::Key(1)));
  EXPECT_EQ(shard.counts(), (QueueCounts{.leased = 1, .dead = 1}));
}

TEST_F(Cluster, ALeaseLapsesUnlessItIsRenewedOrTheShardItselfStalled) {
  ClusterShard shard = open();
  put(shard, 1, 2);
  shard.lease(token_of(1), 2, true);
  now_ += Time{5000};
  shard.commit();
  EXPECT_EQ(shard.counts(), QueueCounts{.leased = 2});
  for (int step = 0; step < 4; ++step) {
    now_ += Time{30};
    shard.renew(token_of(1), Ids{1});
    shard.commit();
  }
  EXPECT_EQ(shard.counts(), (QueueCounts{.ready = 1, .leased = 1}));
}

// What the executor has been told: each confirmed task, with its result once that is confirmed.
struct Confirmed {
  std::map<TaskId, std::string> results;
  TaskId last_put = 0;
  TaskId forgotten_through = 0;  // Asked for, whether or not confirmed.
};

void work(ClusterShard& shard, Confirmed& confirmed, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    const TaskId first = confirmed.last_put + 1;
    const std::string function = concat("function ", first % 2);
    shard.put({.first_id = first, .function = function, .payloads = Texts(3, "payload")});
    const Batch batch = shard.lease(token_of(1), 3, true);
    for (const TaskId id : batch.ids) {
      if (id != 1) shard.finish(Ids{id}, Texts{concat("result ", id)});  // The first is stuck.
    }
    const Outcomes news = shard.commit();
    confirmed.last_put += 3;
    for (size_t at = 0; at < news.done.size(); ++at) {
      confirmed.results[news.done[at]] = news.results[at];
    }
    while (confirmed.results.size() > 3) {
      const TaskId oldest = confirmed.results.extract(confirmed.results.begin()).key();
      confirmed.forgotten_through = std::max(confirmed.forgotten_through, oldest);
      shard.forget({&oldest, 1}, false);
    }
  }
}

void check(ClusterShard& shard, const Confirmed& confirmed) {
  for (TaskId id = 1; id <= confirmed.last_put; ++id) {
    ASSERT_TRUE(shard.has(id) || (id != 1 && id <= confirmed.forgotten_through)) << id;
  }
  std::map<TaskId, std::string> stored;
  for (const Stored& result : shard.results(0)) stored[result.id] = result.bytes;
  ASSERT_THAT(stored, testing::IsSupersetOf(confirmed.results));
  const QueueCounts counts = shard.counts();
  ASSERT_GE(counts.ready + counts.leased + counts.done, confirmed.last_put);
  ASSERT_LE(counts.ready + counts.leased + counts.done, confirmed.last_put + 3);
}

TEST_F(Cluster, AFaultAtAnyStepKeepsConfirmedTasksAndResults) {
  for (const Fault fault : {Fault::crash, Fault::full, Fault::once}) {
    for (int step = 0; !HasFailure(); ++step) {
      SCOPED_TRACE(concat("step ", step));
      disk_.set_files({});
      Confirmed confirmed;
      const auto live = [&](int failing_step, Fault kind, int rounds) {
        disk_.fail_at(failing_step, kind);
        try {
          ClusterShard shard = open();
          check(shard, confirmed);
          work(shard, confirmed, rounds);
        } catch (const Error& failure) {
          EXPECT_TRUE(disk_.has_failed() && failure.code() == Code::io) << failure.what();
        }
      };
      live(step, fault, 14);
      if (!disk_.has_failed()) {
        EXPECT_FALSE(disk_.files().contains(SegmentName{}.text())) << "it must compact";
        break;
      }
      if (fault == Fault::crash && step % 2 == 0) disk_.lose_power(step);
      live(step % 13, Fault::crash, 2);
      disk_.lose_power(step + 1);
      live(-1, Fault::once, 1);
    }
  }
}

TEST(ArbitraryLog, OpensOrIsRefused) {
  std::mt19937 random{1};
  int opened = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string bytes{static_cast<char>(random())};
    for (int pieces = 1 + trial % 5; pieces > 0; --pieces) {
      const auto size = static_cast<char>(4 + random() % 6);
      bytes += {static_cast<char>(random()), size, static_cast<char>(1 + random() % 7)};
      for (int at = 1; at < size; ++at) bytes += static_cast<char>(random() % 5);
    }
    opened += static_cast<int>(use_arbitrary_log(bytes));
  }
  EXPECT_GT(opened, 300);
}

}  // namespace
}  // namespace octavo::queue
