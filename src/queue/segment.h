// The bytes of a log's files, and how a folder of them is found to be one log.
#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "octavo/error.h"
#include "queue/storage.h"

namespace octavo::queue {

inline constexpr uint32_t segment_header_bytes = 64;
inline constexpr uint32_t frame_header_bytes = 8;

struct SegmentName {
  uint32_t epoch = 1;
  uint32_t number = 1;

  std::string text() const;
  auto operator<=>(const SegmentName&) const = default;
};

struct SegmentHeader {
  std::string kind;
  SegmentName name;
  uint32_t first_needed = 1;    // The number of the segment that the log starts with.
  uint32_t previous_epoch = 0;  // Of the segment numbered one less,
  uint32_t previous_bytes = 0;  // and where that one ends.
};

struct Segment {
  SegmentHeader header;
  std::unique_ptr<StoredFile> file;
  uint32_t size_bytes = 0;
};

std::string encode_header(const SegmentHeader& header);

// Where a frame starts. Its checksum covers this, so a copy elsewhere, as in a payload, is no
// frame.
struct Position {
  uint32_t segment = 0;
  uint32_t offset_bytes = 0;

  auto operator<=>(const Position&) const = default;
};

void append_record_frame(std::string& out, Position position, std::string_view record);

// A mark states that the segment's first `synced_bytes` were synced before the mark was written.
void append_mark_frame(std::string& out, Position position, uint32_t synced_bytes);

// The record in the frame that `bytes` start with, if that is whole and sound.
std::optional<std::string_view> record_in_frame(std::string_view bytes, Position position);

struct SegmentContents {
  struct Record {
    uint32_t offset_bytes;  // Of its frame.
    uint32_t size_bytes;
  };
  std::string bytes;  // Up to the end of the last sound frame.
  std::vector<Record> records;
  bool all_marked = true;  // A mark vouches for every record.
};

// A sealed segment must be sound up to its size_bytes; the last one may have a torn tail.
enum class Tail { sealed, open };
SegmentContents read_segment(const Storage& storage, const Segment& segment, Tail tail);

struct Chain {
  std::deque<Segment> segments;     // Oldest first; none in a folder that holds no log.
  std::vector<std::string> strays;  // Segments that a crash left half made or not yet removed.
};

Chain open_chain(Storage& storage, std::string_view kind, Access access);

Error damage(const Storage& storage, SegmentName name, std::string_view what);
Error bad_frame(const Storage& storage, SegmentName name, uint32_t offset_bytes);

}  // namespace octavo::queue
