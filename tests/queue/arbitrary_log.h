// Any bytes as a queue's folder, for the fuzzer and for a seeded test.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "queue/cluster_shard.h"
#include "queue/shard.h"

namespace octavo::queue {

// The bytes are pieces, each with its length. Most become records in sound frames, or the checksums
// would hide the rest of the reader. Others are raw bytes, marks, or the headers of new segments.
inline std::unique_ptr<Storage> arbitrary_folder(std::string_view bytes, std::string_view kind) {
  auto storage = memory_storage();
  SegmentHeader header{.kind = std::string{kind}};
  auto file = storage->open(header.name.text(), Access::write);
  file->append(encode_header(header));
  while (bytes.size() >= 2) {
    const auto choice = static_cast<uint8_t>(bytes[0]);
    const std::string_view piece = bytes.substr(2, static_cast<uint8_t>(bytes[1]) % 80);
    bytes.remove_prefix(2 + piece.size());
    const auto field = [piece](size_t at) -> uint32_t {
      return at < piece.size() ? static_cast<uint8_t>(piece[at]) : 0;
    };
    const Position end{header.name.number, static_cast<uint32_t>(file->size_bytes())};
    std::string out;
    if (choice < 240) {
      append_record_frame(out, end, piece);
    } else if (choice < 244) {
      out = piece;
    } else if (choice < 248) {
      append_mark_frame(out, end, end.offset_bytes - field(0));
    } else {
      header = {.kind = header.kind,
                .name = {header.name.epoch + field(0) % 3, header.name.number + 1 - field(1) % 3},
                .first_needed = header.first_needed ^ field(2),
                .previous_epoch = header.name.epoch ^ field(3),
                .previous_bytes = end.offset_bytes ^ field(4)};
      file = storage->open(header.name.text(), Access::write);
      if (choice < 255) out = encode_header(header);
    }
    file->append(out);
  }
  storage->create_new(std::to_string(header.name.epoch) + ".claim");
  return storage;
}

inline void use_local_queue(std::string_view bytes, const ShardOptions& options) {
  auto storage = arbitrary_folder(bytes, queue_log_kind);
  inspect(*storage, SIZE_MAX, options.now());
  Shard shard{std::move(storage), options};
  for (const DeadLetter& letter : shard.dead_letters()) shard.retry_dead({&letter.id, 1});
  shard.put(std::vector<NewTask>{{"payload", "k"}});
  for (int round = 0; round < 20; ++round) {
    for (const LeasedTask& task : shard.lease(3)) {
      if (task.lease.id % 2 == 0) shard.fail(task.lease, "cause");
      if (task.lease.id % 3 == 0) shard.acknowledge({&task.lease.id, 1});
    }
  }
}

inline void use_cluster_shard(std::string_view bytes, const ShardOptions& options) {
  ClusterShard shard{arbitrary_folder(bytes, cluster_log_kind), 0, options};
  shard.dismiss(0, true);
  for (const Stored& letter : shard.dead_letters(0)) shard.retry({&letter.id, 1});
  shard.put({.first_id = 200, .function = "f", .payloads = {"a", "b"}});
  for (uint64_t token = 1; token < 20; ++token) {
    const Batch batch = shard.lease(token, 3, token % 2 == 0);
    for (const uint32_t group : batch.groups) shard.function(group);
    if (token % 3 == 0) shard.dismiss(0, true);
    if (!batch.ids.empty()) shard.fail({batch.ids.back(), token}, "cause", 2);
    shard.finish(batch.ids, std::vector<std::string_view>{"result"});
    shard.recall(batch.ids);
    shard.commit();
  }
  for (const Stored& result : shard.results(0)) shard.forget({&result.id, 1}, false);
  shard.commit();
}

// Returns whether the folder opened. It may be refused as damaged, as a later release's or as
// holding no log; any other failure passes through.
inline bool use_arbitrary_log(std::string_view bytes) {
  if (bytes.empty()) return false;
  const ShardOptions options{
      .queue = {.first_backoff = Time{0}}, .segment_bytes = 256, .now = [] { return Time{100}; }};
  try {
    (bytes.front() % 2 == 0 ? use_local_queue : use_cluster_shard)(bytes.substr(1), options);
    return true;
  } catch (const Error& failure) {
    const Code code = failure.code();
    if (code != Code::damaged && code != Code::mismatch && code != Code::not_found) throw;
    return false;
  }
}

}  // namespace octavo::queue
