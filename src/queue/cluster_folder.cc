#include "queue/cluster_folder.h"

#include <algorithm>
#include <sstream>
#include <string>

#include "base/error.h"
#include "base/files.h"

namespace octavo::queue {
namespace {

constexpr int folder_format = 1;

fs::path description_path(const fs::path& folder) { return folder / "octavo-queue"; }

int read_shard_count(const fs::path& folder) {
  std::istringstream text{read_file(description_path(folder))};
  const auto field = [&text](std::string_view expected) {
    std::string name;
    int value = 0;
    text >> name >> value;
    return name == expected ? value : 0;
  };
  const int format = field("format");
  if (format > folder_format) {
    throw Error{Code::mismatch,
                concat(folder, " has queue format ", format, ", and this release reads format ",
                       folder_format),
                "upgrade Octavo"};
  }
  const int shards = field("shards");
  if (format < 1 || shards < 1 || shards > max_shards) {
    throw Error{Code::damaged, concat(description_path(folder), " is damaged"),
                "restore the folder from a copy, or start again in a new one"};
  }
  return shards;
}

// Tasks are pickles: whoever can write them can run code on the cluster.
void make_private_folder(const fs::path& folder) {
  std::error_code failure;
  if (fs::is_directory(folder, failure)) return;
  make_durable_folders(folder);
  fs::permissions(folder, fs::perms::owner_all, failure);
  if (failure) throw system_error("protect", folder, failure.value());
}

void refuse_if_public(const fs::path& folder) {
  std::error_code ignored;
  if ((fs::status(folder, ignored).permissions() & fs::perms::others_write) == fs::perms::none) {
    return;
  }
  throw Error{Code::invalid_argument,
              concat("anybody may write to ", folder, ", and so run code on the cluster"),
              "name a new folder, or make this one private with chmod 700"};
}

void refuse_if_other_log(const fs::path& folder) {
  for (const std::string& name : disk_storage(folder)->list()) {
    if (name.ends_with(".seg")) {
      throw Error{Code::mismatch, concat(folder, " holds a log that is not an executor's"),
                  "use another folder"};
    }
    if (name.ends_with(".claim")) {
      throw Error{Code::damaged, concat(description_path(folder), " is missing"),
                  "restore the folder from a copy, or start again in a new one"};
    }
  }
}

}  // namespace

bool is_cluster_folder(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(description_path(folder), ignored);
}

fs::path shard_folder(const fs::path& folder, int shard) {
  return folder / concat("shard-", shard);
}

Opening open_cluster_folder(const fs::path& folder, int shards) {
  make_private_folder(folder);
  refuse_if_public(folder);
  if (!is_cluster_folder(folder)) {
    refuse_if_other_log(folder);
    for (int shard = 0; shard < shards; ++shard) make_private_folder(shard_folder(folder, shard));
    replace_file(description_path(folder),
                 concat("format ", folder_format, "\nshards ", shards, "\n"));
  }
  // A session number that came round again would give ids that are taken.
  if (newest_epoch(*disk_storage(folder)) == 0 &&
      newest_epoch(*disk_storage(shard_folder(folder, 0))) != 0) {
    throw Error{Code::damaged, concat(folder, " has lost its .claim files"),
                "restore the folder from a copy that has its empty files"};
  }
  return {read_shard_count(folder), claim_epoch(*disk_storage(folder))};
}

ClusterReport inspect_cluster_folder(const fs::path& folder, size_t max_letters) {
  const int shards = read_shard_count(folder);
  ClusterReport report;
  for (int shard = 0; shard < shards; ++shard) {
    const auto storage = disk_storage(shard_folder(folder, shard));
    if (open_chain(*storage, cluster_log_kind, Access::read).segments.empty()) continue;
    Snapshot snapshot{*storage, cluster_log_kind};
    Ledger ledger;
    snapshot.replay([&](std::string_view record, Position at) { ledger.replay(record, at); });
    ledger.end_replay();

    const QueueCounts counts = ledger.counts_at(steady_time_of_day()());
    for (const auto count : {&QueueCounts::ready, &QueueCounts::delayed, &QueueCounts::dead,
                             &QueueCounts::done, &QueueCounts::dropped}) {
      report.counts.*count += counts.*count;
    }
    const auto read = [&](Place at) { return snapshot.read(at.position, at.record_bytes); };
    for (Stored& letter : list_dead(ledger, 0, max_letters - report.dead_letters.size(), read)) {
      letter.id = letter.id * shards + shard;
      letter.bytes.resize(std::min(letter.bytes.size(), letter.bytes.find('\0')));
      report.dead_letters.push_back(std::move(letter));
    }
  }
  return report;
}

// A live executor finds its shard fenced and opens it again, with the leases as they were.
size_t retry_in_cluster_folder(const fs::path& folder, std::span<const TaskId> ids) {
  const int shards = read_shard_count(folder);
  std::vector<std::vector<TaskId>> by_shard(shards);
  for (const TaskId id : ids) by_shard[id % shards].push_back(id / shards);
  size_t letters = 0;
  for (int index = 0; index < shards; ++index) {
    if (by_shard[index].empty()) continue;
    ClusterShard shard{disk_storage(shard_folder(folder, index)), 0, {}};
    letters += shard.retry(by_shard[index]);
    shard.commit();
  }
  return letters;
}

}  // namespace octavo::queue
