// A segmented, checksummed log of records, with one writer and group commit.
// docs/queue-format.md specifies its bytes.
//
//   Log log{disk_storage(folder), {.kind = "commits"}, [&](std::string_view record, Position) {}};
//   log.append(record);
//   log.sync();
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "queue/segment.h"
#include "queue/storage.h"

namespace octavo::queue {

inline constexpr size_t max_record_bytes = size_t{1} << 30;

using OnRecord = std::function<void(std::string_view record, Position position)>;

struct LogOptions {
  std::string kind;  // Up to 8 bytes that say what the records are. Another kind's log is refused.
  uint32_t segment_bytes = 32 << 20;  // A segment that has reached this size takes no more records.
  // Between machines. A new writer is not refused: the old one's next sync or flush is, with
  // Code::busy.
  bool shared = false;
};

// Fetches single records. It reads ahead, because records are mostly wanted in the order written.
class RecordReader {
 public:
  // The result lasts until the next call.
  std::string_view read(const Storage& storage, const std::deque<Segment>& segments,
                        Position position, size_t record_bytes);

 private:
  Position start_;
  std::string window_;
};

// Every method may be called from several threads at once. Once the storage has failed a change,
// nobody knows what it holds, so every later change throws.
class Log {
 public:
  // Claims the folder, gives `on_record` every record in order, cuts a torn tail, and syncs what is
  // left. Throws Code::busy, Code::damaged, or Code::mismatch for a later release's log.
  Log(std::unique_ptr<Storage> storage, LogOptions options, const OnRecord& on_record);

  // After a crash a record is whole or absent, and present only if all before it are.
  Position append(std::string_view record);

  // Returns once every record appended so far, or up to the one at `last`, survives a power loss.
  // Callers that arrive during a sync share the next one.
  void sync();
  void sync_through(Position last);

  // The records so far survive the death of this process, though not a power loss.
  void flush();

  std::string read(Position position, size_t record_bytes);

  // Removes the oldest segments, at least segment_bytes of them or else all, after showing each of
  // their records to `rescue`, which appends whatever must outlive them. One call at a time.
  void discard_oldest(const OnRecord& rescue);

  // Replaces all records by those that `restate` appends. After a crash the log has just the new
  // ones, or the old ones and some of the new. No other thread may use the log meanwhile.
  void start_over(const std::function<void()>& restate);

  uint64_t size_bytes() const;
  size_t segment_count() const;
  void throw_if_failed() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  template <class Change>
  void change_storage(Change change);
  void refuse_if_failed() const;
  void throw_if_fenced() const;
  void recover(Chain& chain, const OnRecord& on_record);
  void take_over(const OnRecord& on_record);
  void lead_sync(Lock& lock);
  void sync_or_cut(StoredFile& file, uint32_t durable_bytes) const;
  void write_pending();
  void write_mark();
  void start_segment(uint32_t first_needed);
  void discard_before(uint32_t first_needed);
  void wait_for_sync(Lock& lock);
  bool is_full() const;
  Position end() const;

  const std::unique_ptr<Storage> storage_;
  const LogOptions options_;
  uint32_t epoch_ = 1;

  mutable std::mutex mutex_;
  std::deque<Segment> segments_;  // Consecutive numbers. The last takes the appends.
  std::string pending_;           // Frames that follow the last segment's written bytes.
  uint64_t sealed_bytes_ = 0;     // Of all segments but the last.
  Position newest_;               // Of the last record appended.
  Position durable_;              // Everything before it is synced.
  bool syncing_ = false;          // A thread is in a sync, without the mutex.
  std::condition_variable synced_;
  std::string failure_;  // The cause of the storage's first failure.
  RecordReader reader_;
};

// A log opened for reading. Beside a live writer it holds all that was synced before it was opened,
// and perhaps later records. Throws Code::not_found where there is no log.
class Snapshot {
 public:
  Snapshot(Storage& storage, std::string_view kind);

  void replay(const OnRecord& on_record) const;
  std::string read(Position position, size_t record_bytes);

 private:
  const Storage& storage_;
  std::deque<Segment> segments_;
  RecordReader reader_;
};

// Gives `on_record` the records of a log in order, and changes nothing.
inline void replay(Storage& storage, std::string_view kind, const OnRecord& on_record) {
  Snapshot{storage, kind}.replay(on_record);
}

}  // namespace octavo::queue
