// The folder of a queue on a cluster: a small description, and a log for each shard.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "queue/cluster_shard.h"

namespace octavo::queue {

inline constexpr int max_shards = 64;

struct Opening {
  int shards = 0;
  uint32_t session = 0;  // Above that of everybody who opened the folder before.
};

// Makes the folder with `shards` shards, unless it is a queue already.
Opening open_cluster_folder(const std::filesystem::path& folder, int shards);

bool is_cluster_folder(const std::filesystem::path& folder);
std::filesystem::path shard_folder(const std::filesystem::path& folder, int shard);

struct ClusterReport {
  QueueCounts counts;                // Leased tasks count as ready.
  std::vector<Stored> dead_letters;  // Under the queue's ids, and with the text of their causes.
};

// Both work beside a live executor. A shard's task n is the queue's task n * shards + shard.
ClusterReport inspect_cluster_folder(const std::filesystem::path& folder, size_t max_letters);
size_t retry_in_cluster_folder(const std::filesystem::path& folder, std::span<const TaskId> ids);

}  // namespace octavo::queue
