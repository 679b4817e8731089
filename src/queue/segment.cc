#include "queue/segment.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstddef>
#include <set>
#include <utility>

#include "base/error.h"

namespace octavo::queue {
namespace {

static_assert(std::endian::native == std::endian::little, "integers are stored as they lie");

constexpr uint32_t format_version = 1;
constexpr std::array<char, 8> magic = {'O', 'C', 'T', 'A', 'V', 'L', 'O', 'G'};
constexpr size_t name_digits = 10;

struct StoredHeader {
  std::array<char, 8> magic;
  uint32_t version;
  std::array<char, 8> kind;
  uint32_t epoch;
  uint32_t number;
  uint32_t first_needed;
  uint32_t previous_epoch;
  uint32_t previous_bytes;
  std::array<char, 20> zeros;
  uint32_t checksum;
};
static_assert(sizeof(StoredHeader) == segment_header_bytes);

// A frame's first word is its record's size, or this for a mark.
constexpr uint32_t mark_word = 0x8000'0004;

template <class Plain>
std::string_view bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class Plain>
Plain load(std::string_view bytes) {
  Plain value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

uint32_t header_checksum(const StoredHeader& header) {
  return static_cast<uint32_t>(XXH3_64bits(&header, offsetof(StoredHeader, checksum)));
}

struct Frame {
  uint32_t word;
  std::string_view body;

  bool is_mark() const { return word == mark_word; }
  uint32_t checksum(Position position) const {
    const uint64_t seed = uint64_t{position.segment} << 32 | position.offset_bytes;
    return static_cast<uint32_t>(XXH3_64bits_withSeed(body.data(), body.size(), seed)) ^ word;
  }
};

void append_frame(std::string& out, Position position, const Frame& frame) {
  out += bytes_of(std::array{frame.word, frame.checksum(position)});
  out += frame.body;
}

std::optional<Frame> sound_frame(std::string_view bytes, Position position) {
  if (bytes.size() < frame_header_bytes) return std::nullopt;
  const auto [word, checksum] = load<std::array<uint32_t, 2>>(bytes);
  const size_t body_bytes = word == mark_word ? sizeof(uint32_t) : word;
  if (body_bytes > bytes.size() - frame_header_bytes) return std::nullopt;
  const Frame frame{word, bytes.substr(frame_header_bytes, body_bytes)};
  if (frame.checksum(position) != checksum) return std::nullopt;
  return frame;
}

// Unsynced writes may reach the disk in any order, so a sound record after a bad frame proves
// nothing. Only a mark tells damage from a torn tail.
bool was_synced(std::string_view bytes, Position bad) {
  for (size_t at = bad.offset_bytes; (at = bytes.find(bytes_of(mark_word), at)) != bytes.npos;
       ++at) {
    const auto mark = sound_frame(bytes.substr(at), {bad.segment, static_cast<uint32_t>(at)});
    if (mark && load<uint32_t>(mark->body) > bad.offset_bytes) return true;
  }
  return false;
}

std::optional<SegmentName> parse_name(const std::string& text) {
  SegmentName name;
  if (text.size() <= 2 * name_digits) return std::nullopt;
  const char* number = text.data() + name_digits + 1;
  std::from_chars(text.data(), text.data() + name_digits, name.epoch);
  std::from_chars(number, number + name_digits, name.number);
  if (name.text() != text) return std::nullopt;
  return name;
}

std::set<SegmentName> list_segments(Storage& storage) {
  std::set<SegmentName> names;
  for (const std::string& text : storage.list()) {
    if (const auto name = parse_name(text)) names.insert(*name);
  }
  return names;
}

std::optional<StoredHeader> sound_header(std::string_view bytes) {
  if (bytes.size() < segment_header_bytes) return std::nullopt;
  const auto header = load<StoredHeader>(bytes);
  if (header.magic != magic || header.checksum != header_checksum(header)) return std::nullopt;
  return header;
}

// Finds the segments of one listing of the folder.
class ChainOpener {
 public:
  ChainOpener(Storage& storage, std::string_view kind, Access access, std::set<SegmentName> names)
      : storage_(storage), kind_(kind), access_(access), unused_(std::move(names)) {}

  Chain open() {
    Chain chain;
    if (auto last = open_last(chain.strays)) {
      const uint32_t first_needed = last->header.first_needed;
      chain.segments.push_back(std::move(*last));
      while (chain.segments.front().header.name.number > first_needed) {
        chain.segments.push_front(open_previous(chain.segments.front().header));
      }
    }
    for (const SegmentName name : unused_) chain.strays.push_back(name.text());
    return chain;
  }

 private:
  // Each epoch's writer may have left one segment half made.
  std::optional<Segment> open_last(std::vector<std::string>& strays) {
    std::optional<SegmentName> half_made;
    while (!unused_.empty()) {
      const SegmentName name = *unused_.rbegin();
      auto segment = open_unless_half_made(name);
      if (segment && half_made && name.number + 1 < half_made->number) break;
      if (segment) return segment;
      if (half_made && half_made->epoch == name.epoch) throw bad_header(name);
      strays.push_back(name.text());
      half_made = name;
    }
    if (half_made && half_made->number > 1) throw bad_header(*half_made);
    return std::nullopt;
  }

  Segment open_previous(const SegmentHeader& next) {
    const SegmentName name{next.previous_epoch, next.name.number - 1};
    if (!unused_.contains(name)) throw damage(storage_, name, "the file is missing");
    Segment segment = open_whole(name);
    if (segment.size_bytes < next.previous_bytes) {
      throw damage(
          storage_, name,
          concat("it has ", segment.size_bytes, " of its ", next.previous_bytes, " bytes"));
    }
    segment.size_bytes = next.previous_bytes;
    return segment;
  }

  Segment open_whole(SegmentName name) {
    auto segment = open_unless_half_made(name);
    if (!segment) throw bad_header(name);
    return std::move(*segment);
  }

  // A header is synced before anything follows it, so only a file no longer than one can be torn.
  std::optional<Segment> open_unless_half_made(SegmentName name) {
    unused_.erase(name);
    auto file = storage_.open(name.text(), access_);
    const uint64_t size_bytes = file->size_bytes();
    const auto stored =
        sound_header(file->read(0, std::min<uint64_t>(size_bytes, segment_header_bytes)));
    if (!stored && size_bytes <= segment_header_bytes) return std::nullopt;
    if (!stored) throw bad_header(name);
    SegmentHeader header = decode(*stored, name);
    if (size_bytes > UINT32_MAX) throw damage(storage_, name, "it is longer than any segment");
    return Segment{std::move(header), std::move(file), static_cast<uint32_t>(size_bytes)};
  }

  SegmentHeader decode(const StoredHeader& stored, SegmentName name) const {
    if (stored.version != format_version) {
      throw Error{Code::mismatch,
                  concat(storage_.folder(), " has log format ", stored.version,
                         ", and this release reads format ", format_version),
                  "upgrade Octavo"};
    }
    std::string kind{stored.kind.begin(), std::ranges::find(stored.kind, '\0')};
    if (kind != kind_) {
      throw Error{Code::mismatch,
                  concat(storage_.folder(), " holds a log of ", kind, ", not of ", kind_)};
    }
    if (SegmentName{stored.epoch, stored.number} != name) {
      throw damage(storage_, name, "its header is another segment's");
    }
    return {std::move(kind), name, stored.first_needed, stored.previous_epoch,
            stored.previous_bytes};
  }

  Error bad_header(SegmentName name) const {
    return damage(storage_, name, "its header fails its checksum");
  }

  Storage& storage_;
  std::string_view kind_;
  Access access_;
  std::set<SegmentName> unused_;
};

}  // namespace

std::string SegmentName::text() const {
  const auto padded = [](uint32_t value) {
    const std::string digits = std::to_string(value);
    return std::string(name_digits - digits.size(), '0') + digits;
  };
  return concat(padded(epoch), "-", padded(number), ".seg");
}

std::string encode_header(const SegmentHeader& header) {
  StoredHeader stored{.magic = magic,
                      .version = format_version,
                      .epoch = header.name.epoch,
                      .number = header.name.number,
                      .first_needed = header.first_needed,
                      .previous_epoch = header.previous_epoch,
                      .previous_bytes = header.previous_bytes};
  header.kind.copy(stored.kind.data(), stored.kind.size());
  stored.checksum = header_checksum(stored);
  return std::string{bytes_of(stored)};
}

void append_record_frame(std::string& out, Position position, std::string_view record) {
  append_frame(out, position, {static_cast<uint32_t>(record.size()), record});
}

void append_mark_frame(std::string& out, Position position, uint32_t synced_bytes) {
  append_frame(out, position, {mark_word, bytes_of(synced_bytes)});
}

std::optional<std::string_view> record_in_frame(std::string_view bytes, Position position) {
  const auto frame = sound_frame(bytes, position);
  if (!frame || frame->is_mark()) return std::nullopt;
  return frame->body;
}

SegmentContents read_segment(const Storage& storage, const Segment& segment, Tail tail) {
  SegmentContents contents{.bytes = segment.file->read(0, segment.size_bytes)};
  const std::string_view bytes = contents.bytes;
  if (bytes.size() < segment_header_bytes) throw damage(storage, segment.header.name, "it is cut");

  Position at{segment.header.name.number, segment_header_bytes};
  uint32_t marked_bytes = 0;
  while (const auto frame = sound_frame(bytes.substr(at.offset_bytes), at)) {
    const auto body_bytes = static_cast<uint32_t>(frame->body.size());
    if (frame->is_mark()) {
      marked_bytes = load<uint32_t>(frame->body);
    } else {
      contents.records.push_back({at.offset_bytes, body_bytes});
    }
    at.offset_bytes += frame_header_bytes + body_bytes;
  }
  if (at.offset_bytes < segment.size_bytes && (tail == Tail::sealed || was_synced(bytes, at))) {
    throw bad_frame(storage, segment.header.name, at.offset_bytes);
  }
  contents.bytes.resize(at.offset_bytes);
  contents.all_marked =
      contents.records.empty() || contents.records.back().offset_bytes < marked_bytes;
  return contents;
}

Chain open_chain(Storage& storage, std::string_view kind, Access access) {
  std::set<SegmentName> names = list_segments(storage);
  while (true) {
    try {
      return ChainOpener{storage, kind, access, names}.open();
    } catch (const Error&) {
      // A reader's listing can be overtaken by the writer's compaction.
      std::set<SegmentName> newer = access == Access::read ? list_segments(storage) : names;
      if (newer == names) throw;
      names = std::move(newer);
    }
  }
}

Error damage(const Storage& storage, SegmentName name, std::string_view what) {
  return {Code::damaged, concat(storage.folder() / name.text(), " is damaged: ", what),
          "restore the folder from a copy, or start again in a new one"};
}

Error bad_frame(const Storage& storage, SegmentName name, uint32_t offset_bytes) {
  return damage(storage, name, concat("the frame at byte ", offset_bytes, " fails its checksum"));
}

}  // namespace octavo::queue
