#include "queue/log.h"

#include <algorithm>
#include <exception>
#include <utility>
#include <vector>

#include "base/error.h"

namespace octavo::queue {
namespace {

constexpr size_t max_pending_bytes = 1 << 20;
constexpr size_t read_ahead_bytes = 64 << 10;

SegmentContents replay_segment(const Storage& storage, const Segment& segment, Tail tail,
                               const OnRecord& on_record) {
  SegmentContents contents = read_segment(storage, segment, tail);
  const std::string_view bytes = contents.bytes;
  for (const auto [offset_bytes, size_bytes] : contents.records) {
    on_record(bytes.substr(offset_bytes + frame_header_bytes, size_bytes),
              {segment.header.name.number, offset_bytes});
  }
  return contents;
}

// Returns the contents of the last segment.
SegmentContents replay_segments(const Storage& storage, const std::deque<Segment>& segments,
                                const OnRecord& on_record) {
  for (size_t index = 0; index + 1 < segments.size(); ++index) {
    replay_segment(storage, segments[index], Tail::sealed, on_record);
  }
  return replay_segment(storage, segments.back(), Tail::open, on_record);
}

}  // namespace

std::string_view RecordReader::read(const Storage& storage, const std::deque<Segment>& segments,
                                    Position position, size_t record_bytes) {
  const Segment& segment = segments.at(position.segment - segments.front().header.name.number);
  const size_t frame_bytes = frame_header_bytes + record_bytes;
  if (position.segment != start_.segment || position < start_ ||
      position.offset_bytes + frame_bytes > start_.offset_bytes + window_.size()) {
    const size_t rest_bytes = segment.size_bytes - position.offset_bytes;
    window_ = segment.file->read(position.offset_bytes,
                                 std::max(frame_bytes, std::min(read_ahead_bytes, rest_bytes)));
    start_ = position;
  }
  const auto record = record_in_frame(
      std::string_view{window_}.substr(position.offset_bytes - start_.offset_bytes), position);
  if (!record) throw bad_frame(storage, segment.header.name, position.offset_bytes);
  return *record;
}

template <class Change>
void Log::change_storage(Change change) {
  refuse_if_failed();
  try {
    change();
  } catch (const std::exception& failure) {
    failure_ = failure.what();
    throw;
  }
}

Log::Log(std::unique_ptr<Storage> storage, LogOptions options, const OnRecord& on_record)
    : storage_(std::move(storage)), options_(std::move(options)) {
  if (options_.kind.size() > 8 || options_.segment_bytes <= segment_header_bytes ||
      options_.segment_bytes > max_record_bytes) {
    throw Error{Code::invalid_argument,
                "a log needs a kind of at most 8 bytes, and segments of 65 bytes to 1 GiB"};
  }
  if (options_.shared) {
    take_over(on_record);
    return;
  }
  storage_->claim();
  Chain chain = open_chain(*storage_, options_.kind, Access::write);
  if (!chain.segments.empty()) recover(chain, on_record);
  for (const std::string& name : chain.strays) storage_->remove(name);
  if (!chain.strays.empty()) storage_->sync_names();
  if (segments_.empty()) start_segment(1);
}

// The last writer may have died with writes that only the page cache holds. They were just
// replayed, so they must last.
void Log::recover(Chain& chain, const OnRecord& on_record) {
  segments_ = std::move(chain.segments);
  const SegmentContents contents = replay_segments(*storage_, segments_, on_record);
  Segment& last = segments_.back();
  epoch_ = last.header.name.epoch;
  for (const Segment& segment : segments_) sealed_bytes_ += segment.size_bytes;
  sealed_bytes_ -= last.size_bytes;
  if (contents.bytes.size() < last.size_bytes) {
    last.size_bytes = contents.bytes.size();
    last.file->truncate(last.size_bytes);
  }
  last.file->sync();
  storage_->sync_names();
  durable_ = end();
  if (!contents.all_marked) write_mark();
}

// The old writer may be alive, so its files are only read. It confirms nothing after the claim, and
// the new segment's header shuts out whatever else it appends.
void Log::take_over(const OnRecord& on_record) {
  epoch_ = claim_epoch(*storage_);
  Chain chain = open_chain(*storage_, options_.kind, Access::read);
  throw_if_fenced();
  segments_ = std::move(chain.segments);
  uint32_t first_needed = 1;
  if (!segments_.empty()) {
    Segment& last = segments_.back();
    if (last.header.name.epoch >= epoch_) {
      throw damage(*storage_, last.header.name, "the folder has lost its .claim files");
    }
    last.size_bytes = replay_segments(*storage_, segments_, on_record).bytes.size();
    for (const Segment& segment : segments_) sealed_bytes_ += segment.size_bytes;
    sealed_bytes_ -= last.size_bytes;
    last.file->sync();
    storage_->sync_names();
    durable_ = end();
    first_needed = last.header.first_needed;
  }
  start_segment(first_needed);
  for (const std::string& name : chain.strays) storage_->remove(name);
}

Position Log::append(std::string_view record) {
  if (record.size() > max_record_bytes) {
    throw Error{Code::limit_exceeded, concat("a log record of ", record.size(),
                                             " bytes is over the limit of ", max_record_bytes)};
  }
  Lock lock{mutex_};
  if (is_full()) synced_.wait(lock, [this] { return !syncing_ || !is_full(); });
  change_storage([&] {
    if (is_full()) start_segment(segments_.back().header.first_needed);
    newest_ = end();
    append_record_frame(pending_, newest_, record);
    if (pending_.size() >= max_pending_bytes) write_pending();
  });
  return newest_;
}

void Log::sync() { sync_through({UINT32_MAX, UINT32_MAX}); }

void Log::sync_through(Position last) {
  Lock lock{mutex_};
  last = std::min(last, newest_);
  synced_.wait(lock, [&] { return last < durable_ || !syncing_; });
  refuse_if_failed();
  if (last >= durable_) lead_sync(lock);
}

void Log::flush() {
  const Lock lock{mutex_};
  change_storage([&] {
    write_pending();
    throw_if_fenced();
  });
}

// Syncs for everybody, while others go on appending.
void Log::lead_sync(Lock& lock) {
  change_storage([&] { write_pending(); });
  const Position target = end();
  const uint32_t durable_bytes = durable_.offset_bytes;
  StoredFile& file = *segments_.back().file;

  syncing_ = true;
  lock.unlock();
  std::exception_ptr failure;
  try {
    sync_or_cut(file, durable_bytes);
    throw_if_fenced();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  syncing_ = false;
  synced_.notify_all();

  change_storage([&] {
    if (failure) std::rethrow_exception(failure);
    durable_ = target;
    write_mark();
  });
}

std::string Log::read(Position position, size_t record_bytes) {
  const Lock lock{mutex_};
  refuse_if_failed();
  if (position >= Position{end().segment, segments_.back().size_bytes}) {
    change_storage([&] { write_pending(); });
  }
  return std::string{reader_.read(*storage_, segments_, position, record_bytes)};
}

// Each call starts a segment, to record the log's new start. Taking a full segment's worth of bytes
// keeps the short segments that this leaves from piling up.
void Log::discard_oldest(const OnRecord& rescue) {
  Lock lock{mutex_};
  if (sealed_bytes_ < options_.segment_bytes) {
    wait_for_sync(lock);
    change_storage([&] { start_segment(segments_.back().header.first_needed); });
  }
  std::vector<const Segment*> doomed;
  uint64_t doomed_bytes = 0;
  while (doomed.size() + 1 < segments_.size() && doomed_bytes < options_.segment_bytes) {
    doomed.push_back(&segments_[doomed.size()]);
    doomed_bytes += doomed.back()->size_bytes;
  }

  lock.unlock();
  for (const Segment* segment : doomed) replay_segment(*storage_, *segment, Tail::sealed, rescue);
  lock.lock();

  wait_for_sync(lock);
  discard_before(doomed.back()->header.name.number + 1);
}

void Log::start_over(const std::function<void()>& restate) {
  Lock lock{mutex_};
  change_storage([&] { start_segment(segments_.back().header.first_needed); });
  const uint32_t first_new = segments_.back().header.name.number;
  lock.unlock();
  restate();
  lock.lock();
  discard_before(first_new);
}

void Log::discard_before(uint32_t first_needed) {
  change_storage([&] {
    start_segment(first_needed);
    for (; segments_.front().header.name.number < first_needed; segments_.pop_front()) {
      storage_->remove(segments_.front().header.name.text());
      sealed_bytes_ -= segments_.front().size_bytes;
    }
  });
}

uint64_t Log::size_bytes() const {
  const Lock lock{mutex_};
  return sealed_bytes_ + end().offset_bytes;
}

size_t Log::segment_count() const {
  const Lock lock{mutex_};
  return segments_.size();
}

void Log::throw_if_fenced() const {
  if (!options_.shared || newest_epoch(*storage_) == epoch_) return;
  throw Error{Code::busy, concat(storage_->folder(), " was taken over by another writer")};
}

void Log::throw_if_failed() const {
  const Lock lock{mutex_};
  refuse_if_failed();
}

void Log::refuse_if_failed() const {
  if (failure_.empty()) return;
  throw Error{Code::io, concat(storage_->folder(), " is closed by an earlier failure: ", failure_),
              "open it again"};
}

// After a failed sync Linux keeps serving the lost pages from its cache, and calls them clean.
// Cutting them off stops the next writer from building on bytes that the disk never took.
void Log::sync_or_cut(StoredFile& file, uint32_t durable_bytes) const {
  try {
    file.sync();
  } catch (const Error&) {
    const std::exception_ptr failure = std::current_exception();
    try {
      throw_if_fenced();  // A successor's header may vouch for those bytes already.
      file.truncate(durable_bytes);
    } catch (const Error&) {
      std::rethrow_exception(failure);
    }
    throw;
  }
}

void Log::write_pending() {
  if (pending_.empty()) return;
  segments_.back().file->append(pending_);
  segments_.back().size_bytes += pending_.size();
  pending_.clear();
  if (pending_.capacity() > 4 * max_pending_bytes) pending_.shrink_to_fit();
}

void Log::write_mark() {
  append_mark_frame(pending_, end(), durable_.offset_bytes);
  write_pending();
}

// The old segment is synced first, because the new header vouches for all of it.
void Log::start_segment(uint32_t first_needed) {
  SegmentHeader header{.kind = options_.kind, .name = {epoch_, 1}, .first_needed = first_needed};
  if (!segments_.empty()) {
    const Segment& last = segments_.back();
    write_pending();
    if (durable_ < end()) sync_or_cut(*last.file, durable_.offset_bytes);
    header.name.number = last.header.name.number + 1;
    header.previous_epoch = last.header.name.epoch;
    header.previous_bytes = last.size_bytes;
  }
  auto file = storage_->open(header.name.text(), Access::write);
  file->append(encode_header(header));
  sync_or_cut(*file, 0);
  storage_->sync_names();
  throw_if_fenced();
  sealed_bytes_ += header.previous_bytes;
  segments_.push_back({std::move(header), std::move(file), segment_header_bytes});
  durable_ = end();
}

void Log::wait_for_sync(Lock& lock) {
  synced_.wait(lock, [this] { return !syncing_; });
}

bool Log::is_full() const { return end().offset_bytes >= options_.segment_bytes; }

Position Log::end() const {
  const Segment& last = segments_.back();
  return {last.header.name.number, static_cast<uint32_t>(last.size_bytes + pending_.size())};
}

Snapshot::Snapshot(Storage& storage, std::string_view kind)
    : storage_(storage), segments_(open_chain(storage, kind, Access::read).segments) {
  if (segments_.empty()) {
    throw Error{Code::not_found, concat(storage.folder(), " holds no log of ", kind)};
  }
}

void Snapshot::replay(const OnRecord& on_record) const {
  replay_segments(storage_, segments_, on_record);
}

std::string Snapshot::read(Position position, size_t record_bytes) {
  return std::string{reader_.read(storage_, segments_, position, record_bytes)};
}

}  // namespace octavo::queue
