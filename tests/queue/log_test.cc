#include "queue/log.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <atomic>
#include <cstring>
#include <latch>
#include <thread>

#include "base/error.h"
#include "base/throws.h"
#include "queue/simulated_disk.h"

namespace octavo::queue {
namespace {

using Records = std::vector<std::string>;
using testing::ElementsAre;

const OnRecord ignore = [](std::string_view, Position) {};

OnRecord collect(Records& records) {
  return [&records](std::string_view record, Position) { records.emplace_back(record); };
}

Log open(SimulatedDisk& disk, const OnRecord& on_record = ignore) {
  return {disk.storage(), {.kind = "notes", .segment_bytes = 200}, on_record};
}

Records recovered(SimulatedDisk& disk) {
  Records records;
  open(disk, collect(records));
  return records;
}

Records replayed(SimulatedDisk& disk) {
  Records records;
  replay(*disk.storage(), "notes", collect(records));
  return records;
}

// Three segments, of which the last ends with a mark.
Records fill(SimulatedDisk& disk) {
  Log log = open(disk);
  Records records;
  for (int index = 0; index < 14; ++index) {
    records.emplace_back(index * 7 % 40, static_cast<char>('a' + index));
    log.append(records.back());
    if (index % 2 == 1) log.sync();
  }
  EXPECT_EQ(disk.files().size(), 3);
  return records;
}

constexpr size_t mark_bytes = 12;

TEST(Log, RecordsAreReadBackBeforeAndAfterTheirSync) {
  SimulatedDisk disk;
  Log log = open(disk);
  const std::string large(3 << 20, 'x');
  const Position first = log.append("one");
  EXPECT_EQ(log.read(first, 3), "one");
  const Position second = log.append(large);
  log.append("");
  log.sync();
  EXPECT_TRUE(log.read(second, large.size()) == large);
  EXPECT_EQ(log.read(first, 3), "one");
  EXPECT_TRUE(replayed(disk) == (Records{"one", large, ""}));
}

TEST(Log, AFlippedBitAnywhereIsReportedOrLosesNothing) {
  SimulatedDisk disk;
  const Records records = fill(disk);
  const auto sound = disk.files();
  for (const auto& [name, bytes] : sound) {
    for (size_t at = 0; at < bytes.size(); ++at) {
      auto files = sound;
      files[name][at] ^= static_cast<char>(1 << at % 8);
      disk.set_files(files);
      if (name == sound.rbegin()->first && at >= bytes.size() - mark_bytes) {
        ASSERT_EQ(recovered(disk), records);
      } else {
        ASSERT_THAT([&] { open(disk); }, Fails(Code::damaged, name)) << at;
        ASSERT_THAT([&] { replayed(disk); }, Fails(Code::damaged, name)) << at;
        ASSERT_EQ(disk.files(), files) << "a damaged log is left as it was found";
      }
    }
  }
}

TEST(Log, ATornTailIsCutAndKeepsEarlierRecords) {
  SimulatedDisk disk;
  const Records records = fill(disk);
  const auto sound = disk.files();
  const auto& [name, bytes] = *sound.rbegin();
  std::vector<Position> ends;
  replay(*disk.storage(), "notes", [&](std::string_view record, Position at) {
    ends.push_back({at.segment, at.offset_bytes + frame_header_bytes + uint32_t(record.size())});
  });
  for (uint32_t size = 0; size < bytes.size(); ++size) {
    auto files = sound;
    files[name].resize(size);
    disk.set_files(files);
    Records expected = records;
    expected.resize(std::ranges::upper_bound(ends, Position{3, size}) - ends.begin());
    ASSERT_EQ(replayed(disk), expected) << size;
    Log log = open(disk);
    log.append(expected.emplace_back("next"));
    log.sync();
    ASSERT_EQ(replayed(disk), expected) << size;
  }
}

TEST(Log, AnEarlierSegmentThatIsCutOrMissingIsReported) {
  SimulatedDisk disk;
  fill(disk);
  const auto sound = disk.files();
  for (const std::string& name : {SegmentName{1, 1}.text(), SegmentName{1, 2}.text()}) {
    auto files = sound;
    while (!files[name].empty()) {
      files[name].pop_back();
      disk.set_files(files);
      ASSERT_THAT([&] { open(disk); }, Fails(Code::damaged, name));
    }
    files.erase(name);
    disk.set_files(files);
    EXPECT_THAT([&] { open(disk); }, Fails(Code::damaged, name + " is damaged: the file is miss"));
  }
}

TEST(Log, FramesInsideATornRecordAreNotBelieved) {
  SimulatedDisk disk;
  std::string copied_mark;
  append_mark_frame(copied_mark, {1, 5000}, 5000);
  Log log = open(disk);
  log.append("kept");
  log.append(copied_mark + "end");
  log.sync();
  auto files = disk.files();
  std::string& bytes = files.begin()->second;
  bytes.resize(bytes.size() - mark_bytes - 1);
  disk.set_files(files);
  EXPECT_THAT(recovered(disk), ElementsAre("kept"));
}

TEST(Log, AnotherKindOrALaterVersionIsRefused) {
  SimulatedDisk disk;
  open(disk);
  EXPECT_THAT([&] { Log(disk.storage(), {.kind = "tasks"}, ignore); },
              Fails(Code::mismatch, "a log of notes, not of tasks"));
  auto files = disk.files();
  std::string& header = files.begin()->second;
  header[8] = 2;
  const auto checksum = static_cast<uint32_t>(XXH3_64bits(header.data(), 60));
  std::memcpy(&header[60], &checksum, sizeof checksum);
  disk.set_files(files);
  EXPECT_THAT([&] { open(disk); }, Fails(Code::mismatch, "log format 2"));
}

TEST(Log, ForeignFilesAreLeftAlone) {
  SimulatedDisk disk;
  disk.set_files({{"notes.txt", "a"}, {"0000000001-0000000001.seg.bak", "b"}});
  EXPECT_THAT([&] { replayed(disk); }, Fails(Code::not_found, "holds no log of notes"));
  open(disk);
  EXPECT_EQ(disk.files().size(), 3);
}

TEST(Log, ASuccessorsHeaderSaysWhereAnOlderEpochEnds) {
  SimulatedDisk disk;
  Log log = open(disk);
  log.append("confirmed");
  log.sync();
  const auto end_bytes = static_cast<uint32_t>(log.size_bytes());
  log.append("too late");
  log.sync();
  auto files = disk.files();
  files[SegmentName{2, 2}.text()] = encode_header(
      {.kind = "notes", .name = {2, 2}, .previous_epoch = 1, .previous_bytes = end_bytes});
  disk.set_files(files);
  EXPECT_THAT(recovered(disk), ElementsAre("confirmed"));
}

TEST(Log, AReaderOvertakenByCompactionLooksAgain) {
  SimulatedDisk disk;
  Log log = open(disk);
  log.append("stays");
  log.sync();
  bool compacted = false;
  disk.after_listing = [&] {
    if (std::exchange(compacted, true)) return;
    log.discard_oldest([&](std::string_view record, Position) { log.append(record); });
  };
  EXPECT_THAT(replayed(disk), ElementsAre("stays"));
}

TEST(Log, StartingOverKeepsTheOldRecordsUntilAllTheNewAreSafe) {
  const Records old{std::string(150, 'a'), "b"};
  const Records fresh{std::string(150, 'c'), "d"};
  const Records both{old[0], old[1], fresh[0], fresh[1]};
  for (int step = 0;; ++step) {
    SimulatedDisk disk;
    try {
      Log log = open(disk);
      for (const std::string& record : old) log.append(record);
      log.sync();
      disk.fail_at(step, Fault::crash);
      log.start_over([&] {
        for (const std::string& record : fresh) log.append(record);
      });
    } catch (const Error&) {
      ASSERT_TRUE(disk.has_failed());
    }
    const bool finished = !disk.has_failed();
    disk.repair();
    disk.lose_power(step);
    const Records found = recovered(disk);
    EXPECT_THAT(found, testing::AnyOf(old, Records{old[0], old[1], fresh[0]}, both, fresh));
    if (!finished) continue;
    EXPECT_EQ(found, fresh);
    break;
  }
}

TEST(Log, CallersWhoArriveDuringASyncShareTheNext) {
  SimulatedDisk disk;
  Log log = open(disk);
  constexpr int late_callers = 6;
  std::latch sync_began{1};
  std::latch all_appended{late_callers};
  std::atomic<int> syncs = 0;
  disk.during_sync = [&] {
    if (syncs++ > 0) return;
    sync_began.count_down();
    all_appended.wait();
  };
  std::vector<std::jthread> callers;
  callers.reserve(late_callers);
  for (int index = 0; index < late_callers; ++index) {
    callers.emplace_back([&] {
      sync_began.wait();
      log.append("late");
      all_appended.count_down();
      log.sync();
    });
  }
  log.sync_through(log.append("first"));
  callers.clear();
  EXPECT_EQ(syncs, 2);
  disk.lose_power(1);
  EXPECT_EQ(replayed(disk).size(), late_callers + 1);
}

}  // namespace
}  // namespace octavo::queue
