#include "ingest/run.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "ingest/prepare.h"
#include "ingest/repack.h"
#include "ingest/snapshot.h"

namespace octavo::ingestion {
namespace {

using namespace std::chrono_literals;

constexpr QueueOptions queue_options{
    .max_attempts = 3, .lease_time = std::chrono::milliseconds::max(), .first_backoff = 200ms};

// A kill loses what has finished since the last commit, and each commit makes a part. So commits
// begin close together and are then a tenth of the time so far apart.
constexpr auto min_commit_period = 250ms;
constexpr auto max_commit_period = 10s;

constexpr auto poll_period = 50ms;

void drop_dead_letters(Queue& queue) {
  std::vector<TaskId> ids;
  for (const DeadLetter& letter : queue.dead_letters()) ids.push_back(letter.id);
  queue.drop_dead(ids);
}

// Tasks left by a run that was stopped. Those still to be done are in the new plan too.
void drop_leftovers(Queue& queue) {
  drop_dead_letters(queue);
  for (QueueCounts left; left = queue.counts(), left.ready + left.delayed > 0;) {
    std::vector<TaskId> ids;
    for (const LeasedTask& task : queue.lease(left.ready + left.delayed, poll_period)) {
      ids.push_back(task.lease.id);
    }
    queue.acknowledge(ids);
  }
}

// "page 3", "pages 1-4, 7".
std::string pages_text(const std::vector<int>& pages) {
  std::string text = pages.size() == 1 ? "page " : "pages ";
  for (size_t first = 0, last = 0; first < pages.size(); first = ++last) {
    while (last + 1 < pages.size() && pages[last + 1] == pages[last] + 1) ++last;
    text += concat(first > 0 ? ", " : "", pages[first]);
    if (last > first) text += concat("-", pages[last]);
  }
  return text;
}

}  // namespace

IngestReport report_before_work(const Plan& plan) {
  return {.added = plan.reused,
          .unchanged = plan.unchanged,
          .waiting = std::ssize(plan.work),
          .reused = plan.reused,
          .pruned = plan.pruned};
}

void clear_queue(const fs::path& out) {
  if (!is_present(queue_path(out))) return;
  const QueueCounts counts = inspect_queue(queue_path(out), 0).counts;
  if (counts.ready + counts.delayed + counts.dead == 0) return;
  Queue queue{queue_path(out), queue_options};
  drop_leftovers(queue);
}

Run::Run(Writer& writer, const Plan& plan, std::vector<Problem> failures,
         const IngestOptions& options, Clock::time_point start)
    : writer_(writer),
      plan_(plan),
      options_(options),
      start_(start),
      queue_(queue_path(writer.folder()), queue_options),
      committed_at_(start),
      failures_(std::move(failures)),
      report_(report_before_work(plan)) {
  drop_leftovers(queue_);
  std::vector<size_t> places;
  for (size_t place = 0; place < plan.work.size(); ++place) {
    if (!plan.work[place].is_twin) places.push_back(place);
  }
  enqueue(places);
}

void Run::enqueue(std::span<const size_t> places) {
  if (places.empty()) return;
  std::vector<NewTask> tasks;
  for (const size_t place : places) {
    const Work& work = plan_.work[place];
    tasks.push_back({work.input.path});
    planned_[work.input.path.native()] = &work;
    total_effort_ += effort_of(work);
  }
  queue_.put(tasks);
}

IngestReport Run::work_through(Stages& stages, const std::stop_token& stop) {
  while (report_.waiting > 0) {
    feed(stages);
    for (Outcome& outcome : stages.collect(poll_period)) accept(std::move(outcome));
    const bool stopping = stop.stop_requested();
    if (stopping || commit_is_due()) commit();
    report_progress(stages.throughput());
    if (stopping && report_.waiting > 0) throw_if_stopped(stop);
  }
  return report_;
}

void Run::feed(Stages& stages) {
  for (LeasedTask& task : queue_.lease(stages.wanted())) {
    const Work* work = planned_.at(task.payload);
    leased_[work] = std::move(task);
    stages.submit(*work);
  }
}

void Run::accept(Outcome outcome) {
  const LeasedTask task = std::move(leased_.extract(outcome.work).mapped());
  const Work& work = *outcome.work;
  if (outcome.failure) return fail(work, task, *outcome.failure);
  if (outcome.document.entry.hash != work.hash) {  // It has changed since the plan was made.
    enqueue(work.twins);
  } else {
    for (const size_t place : work.twins) {
      const Work& twin = plan_.work[place];
      const Sighting file{twin.source, twin.input.path, twin.size_bytes, twin.modified_ns};
      finish(twin, copy_for(file, outcome.document, *writer_.catalog().settings()));
      ++report_.reused;
      if (finished_rows_ >= full_part_rows) commit();
    }
  }
  finish(work, std::move(outcome.document));
  finished_tasks_.push_back(task.lease.id);
}

void Run::finish(const Work& work, EmbeddedDocument document) {
  report_warnings(work, document.warnings);
  finished_rows_ += document.entry.rows;
  finished_.push_back(std::move(document));
}

void Run::fail(const Work& work, const LeasedTask& task, const Error& error) {
  const bool may_pass = error.code() == Code::busy;  // The file is still being written.
  if (may_pass && task.failures + 1 < queue_options.max_attempts) {
    queue_.fail(task.lease, error.what());
    return;
  }
  queue_.reject(task.lease, error.what());
  enqueue(work.twins);
  const bool is_stored = writer_.catalog().named(work.source) != nullptr;
  failures_.push_back({work.source, work.input.path, std::string{to_string(error.code())},
                       concat(error.what(), is_stored ? " (its earlier chunks stay)" : "")});
  failures_listed_ = false;
  ++report_.failed;
  --report_.waiting;
  if (options_.on_failure) options_.on_failure(failures_.back());
}

// A scanned book would else give the same line for each of its pages.
void Run::report_warnings(const Work& work, const std::vector<Warning>& warnings) const {
  if (!options_.on_warning) return;
  std::map<std::pair<std::string, std::string>, std::vector<int>> pages_by_kind;
  for (const Warning& warning : warnings) {
    std::vector<int>& pages = pages_by_kind[{warning.code, warning.message}];
    if (warning.page > 0) pages.push_back(warning.page);
  }
  for (const auto& [kind, pages] : pages_by_kind) {
    const auto& [code, message] = kind;
    options_.on_warning({work.source, work.input.path, code,
                         pages.empty() ? message : concat(pages_text(pages), ": ", message)});
  }
}

bool Run::commit_is_due() const {
  const auto now = Clock::now();
  const auto period =
      std::clamp<Clock::duration>((now - start_) / 10, min_commit_period, max_commit_period);
  return now - committed_at_ >= period || finished_rows_ >= full_part_rows ||
         std::ssize(finished_) == report_.waiting;
}

void Run::commit() {
  if (finished_.empty() && failures_listed_) return;
  if (!finished_.empty()) {
    writer_.store(finished_);
    queue_.acknowledge(finished_tasks_);
  }
  if (!std::exchange(failures_listed_, true)) writer_.list_failures(failures_);
  report_.added += std::ssize(finished_);
  report_.waiting -= std::ssize(finished_);
  finished_.clear();
  finished_tasks_.clear();
  finished_rows_ = 0;
  writer_.tidy();
  committed_at_ = Clock::now();
}

void Run::report_progress(const Throughput& throughput) {
  report_.pages = std::llround(throughput.pages);
  report_.chunks = throughput.chunks;
  report_.tokens = throughput.tokens;
  report_.device = throughput.device;
  report_.seconds = std::chrono::duration<double>{Clock::now() - start_}.count();
  report_.share_done = report_.waiting == 0 ? 1 : std::min(throughput.effort / total_effort_, 1.0);
  if (options_.on_progress) options_.on_progress(report_);
}

}  // namespace octavo::ingestion
