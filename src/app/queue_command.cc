#include <algorithm>
#include <ranges>

#include "app/commands.h"
#include "app/output.h"
#include "base/error.h"
#include "queue/cluster_folder.h"

namespace octavo::app {
namespace {

// The folder is an executor's, or that of an octavo::Queue.
queue::ClusterReport inspect(const fs::path& folder, size_t max_letters) {
  if (queue::is_cluster_folder(folder)) return queue::inspect_cluster_folder(folder, max_letters);
  const auto [counts, letters] = inspect_queue(folder, max_letters);
  queue::ClusterReport report{counts};
  for (const DeadLetter& letter : letters) {
    report.dead_letters.push_back({letter.id, letter.key, letter.cause, letter.failures});
  }
  return report;
}

void print_letter(const queue::Stored& letter) {
  std::string text = concat("task ", letter.id, ": ");
  if (!letter.name.empty()) text += concat(printable(letter.name), ", ");
  if (!letter.key.empty()) text += concat("key ", printable(letter.key), ", ");
  text += counted(letter.failures, "failure") + '\n';
  for (const auto line : std::views::split(letter.bytes, '\n')) {
    if (!line.empty()) text += concat("  ", printable({line.begin(), line.end()}), "\n");
  }
  print(text);
}

}  // namespace

int run(const QueueStatsCommand& command, const std::stop_token& /*stop*/) {
  const QueueCounts counts = inspect(command.folder, 0).counts;
  for (const auto& [name, count] : {std::pair{"pending", counts.ready},
                                    {"delayed", counts.delayed},
                                    {"done", counts.done},
                                    {"dead", counts.dead},
                                    {"dropped", counts.dropped}}) {
    print(field(name, number_text(static_cast<int64_t>(count))));
  }
  return exit_ok;
}

int run(const QueueDeadCommand& command, const std::stop_token& /*stop*/) {
  std::ranges::for_each(inspect(command.folder, SIZE_MAX).dead_letters, print_letter);
  return exit_ok;
}

int run(const QueueRetryCommand& command, const std::stop_token& /*stop*/) {
  std::vector<TaskId> dead;
  for (const auto& letter : inspect(command.folder, SIZE_MAX).dead_letters)
    dead.push_back(letter.id);
  std::ranges::sort(dead);
  int status = exit_ok;
  for (const TaskId id : command.ids) {
    if (std::ranges::binary_search(dead, id)) continue;
    complain(concat("task ", id, " is not a dead letter"));
    status = exit_failed;
  }
  const std::vector<TaskId>& ids = command.ids.empty() ? dead : command.ids;
  const size_t letters = queue::is_cluster_folder(command.folder)
                             ? queue::retry_in_cluster_folder(command.folder, ids)
                             : Queue{command.folder}.retry_dead(ids);
  print(concat(counted(static_cast<int64_t>(letters), "task"), " will run again\n"));
  return status;
}

}  // namespace octavo::app
