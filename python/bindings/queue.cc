// octavo._native.queue: a cluster's shard and folder. python/octavo/queue gives them their use.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>
#include <set>

#include "common.h"
#include "queue/cluster_folder.h"

namespace octavo::bindings {
namespace {

using queue::ClusterShard;
using queue::Time;
using Ids = std::vector<TaskId>;
using Path = std::filesystem::path;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

constexpr uint32_t transient_segment_bytes = 1 << 20;

std::string_view view(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes bytes_of(std::string_view text) { return nb::bytes{text.data(), text.size()}; }

std::vector<std::string_view> views(const nb::list& items) {
  std::vector<std::string_view> all;
  all.reserve(items.size());
  for (const nb::handle item : items) all.push_back(view(nb::cast<nb::bytes>(item)));
  return all;
}

nb::list list_of(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(bytes_of(text));
  return list;
}

nb::list list_of(const std::vector<queue::Stored>& page) {
  nb::list list;
  for (const auto& [id, key, bytes, failures, name] : page) {
    list.append(nb::make_tuple(id, bytes_of(key), bytes_of(bytes), failures, lenient_str(name)));
  }
  return list;
}

// Any call on a shard may wait for the disk.
template <class Work>
auto without_gil(Work work) {
  const nb::gil_scoped_release released;
  return work();
}

void open_shard(ClusterShard* shard, const std::optional<Path>& folder, int index, uint64_t session,
                int64_t lease_ms, int64_t backoff_ms) {
  queue::ShardOptions options{{.lease_time = Time{lease_ms}, .first_backoff = Time{backoff_ms}}};
  options.queue.max_backoff = std::max(options.queue.max_backoff, options.queue.first_backoff);
  if (!folder) options.segment_bytes = transient_segment_bytes;
  new (shard) ClusterShard{
      folder ? queue::disk_storage(queue::shard_folder(*folder, index)) : queue::memory_storage(),
      session, std::move(options)};
}

Ids put(ClusterShard& shard, const nb::list& items) {
  std::vector<queue::Run> runs;
  for (const nb::handle item : items) {
    const auto run = nb::cast<nb::tuple>(item);
    runs.push_back({nb::cast<TaskId>(run[0]), view(nb::cast<nb::bytes>(run[1])),
                    views(nb::cast<nb::list>(run[2])), nb::cast<int32_t>(run[3]),
                    Time{nb::cast<int64_t>(run[4])}, view(nb::cast<nb::bytes>(run[5]))});
  }
  const nb::gil_scoped_release released;
  Ids ids;
  ids.reserve(runs.size());
  for (const queue::Run& run : runs) ids.push_back(shard.put(run));
  return ids;
}

nb::tuple lease(ClusterShard& shard, uint64_t token, size_t max_tasks, bool idle,
                const std::vector<uint32_t>& known_groups) {
  std::map<uint32_t, std::string> functions;
  const queue::Batch batch = without_gil([&] {
    queue::Batch leased = shard.lease(token, max_tasks, idle);
    std::set<uint32_t> seen{known_groups.begin(), known_groups.end()};
    for (const uint32_t group : leased.groups) {
      if (seen.insert(group).second) functions[group] = shard.function(group);
    }
    return leased;
  });
  nb::dict by_group;
  for (const auto& [group, bytes] : functions) by_group[nb::int_(group)] = bytes_of(bytes);
  return nb::make_tuple(batch.ids, batch.groups, list_of(batch.payloads), by_group,
                        batch.exclusive);
}

void finish(ClusterShard& shard, const Ids& ids, const nb::list& results) {
  if (ids.empty()) return;
  const auto bytes = views(results);
  without_gil([&] { shard.finish(ids, bytes); });
}

void fail(ClusterShard& shard, uint64_t token, TaskId id, const nb::bytes& cause, int attempts) {
  std::string text{view(cause)};
  without_gil([&] { shard.fail({id, token}, std::move(text), attempts); });
}

nb::tuple commit(ClusterShard& shard) {
  const queue::Outcomes news = without_gil([&] { return shard.commit(); });
  nb::list dead;
  for (const auto& [id, cause] : news.dead) dead.append(nb::make_tuple(id, bytes_of(cause)));
  return nb::make_tuple(news.done, list_of(news.results), dead, news.gone);
}

nb::tuple counts(const ClusterShard& shard) {
  const auto [ready, leased, delayed, dead, done, dropped] = shard.counts();
  return nb::make_tuple(ready, leased, delayed, dead, done, dropped);
}

template <auto page>
nb::list read_page(ClusterShard& shard, TaskId after) {
  return list_of(without_gil([&] { return (shard.*page)(after); }));
}

void define_shard(nb::module_& module) {
  using Shard = ClusterShard;
  nb::class_<Shard>(module, "Shard")
      .def("__init__", open_shard, nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           WithoutGil{})
      .def("put", put)
      .def("lease", lease)
      .def("has_suspects", &Shard::has_suspects)
      .def("finish", finish)
      .def("fail", fail)
      .def("renew", [](Shard& shard, uint64_t token, const Ids& ids) { shard.renew(token, ids); })
      .def(
          "release",
          [](Shard& shard, uint64_t token, const Ids& ids) { shard.release(token, ids); },
          WithoutGil{})
      .def("release_all", &Shard::release_all, WithoutGil{})
      .def("dismiss", &Shard::dismiss, WithoutGil{})
      .def(
          "cancel", [](Shard& shard, const Ids& ids) { return shard.cancel(ids); }, WithoutGil{})
      .def(
          "forget",
          [](Shard& shard, const Ids& ids, bool keep_keyed) { shard.forget(ids, keep_keyed); },
          WithoutGil{})
      .def(
          "retry", [](Shard& shard, const Ids& ids) { return shard.retry(ids); }, WithoutGil{})
      .def(
          "recall", [](Shard& shard, const Ids& ids) { return shard.recall(ids); }, WithoutGil{})
      .def("has", &Shard::has)
      .def("results", read_page<&Shard::results>)
      .def("dead_letters", read_page<&Shard::dead_letters>)
      .def("commit", commit)
      .def("counts", counts)
      .def("ms_until_next_end", [](const Shard& shard) { return shard.until_next_end().count(); });
}

}  // namespace
}  // namespace octavo::bindings

NB_MODULE(queue, module) {
  using namespace octavo;
  using namespace octavo::bindings;
  translate_errors();
  nb::set_leak_warnings(false);  // A worker may exit while its daemon threads hold shards.
  module.attr("version") = OCTAVO_VERSION;
  module.attr("max_task_bytes") = max_task_bytes;
  module.attr("max_shards") = queue::max_shards;
  module.attr("max_priority") = queue::max_priority;
  module.attr("token_holder_shift") = queue::token_holder_shift;
  define_shard(module);
  module.def("open_folder", [](const Path& folder, int shards) {
    const auto opening = without_gil([&] { return queue::open_cluster_folder(folder, shards); });
    return nb::make_tuple(opening.shards, opening.session);
  });
  module.def(
      "newest_session",
      [](const Path& folder) { return queue::newest_epoch(*queue::disk_storage(folder)); },
      WithoutGil{});
}
