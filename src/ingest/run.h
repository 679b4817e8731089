// One run's documents, from the queue through the stages to the writer.
#pragma once

#include <chrono>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

#include "ingest/stages.h"
#include "ingest/writer.h"
#include "octavo/ingest.h"
#include "octavo/queue.h"

namespace octavo::ingestion {

// A task's payload is its file's path. It is acknowledged once its document is committed. A twin
// gets a task only if it cannot be copied from the first file with its contents.
class Run {
 public:
  using Clock = std::chrono::steady_clock;

  // Queues the plan's work in place of whatever an earlier run left. `failures` are the earlier
  // ones that stay listed.
  Run(Writer& writer, const Plan& plan, std::vector<Problem> failures, const IngestOptions& options,
      Clock::time_point start);

  // When stopped, commits what is finished and throws Code::cancelled.
  IngestReport work_through(Stages& stages, const std::stop_token& stop);

 private:
  void enqueue(std::span<const size_t> places);
  void feed(Stages& stages);
  void accept(Outcome outcome);
  void finish(const Work& work, EmbeddedDocument document);
  void fail(const Work& work, const LeasedTask& task, const Error& error);
  void report_warnings(const Work& work, const std::vector<Warning>& warnings) const;
  bool commit_is_due() const;
  void commit();
  void report_progress(const Throughput& throughput);

  Writer& writer_;
  const Plan& plan_;
  const IngestOptions& options_;
  const Clock::time_point start_;
  Queue queue_;
  std::unordered_map<std::string_view, const Work*> planned_;  // By path.
  std::unordered_map<const Work*, LeasedTask> leased_;
  double total_effort_ = 0;

  // Since the last commit.
  std::vector<EmbeddedDocument> finished_;
  std::vector<TaskId> finished_tasks_;
  int64_t finished_rows_ = 0;
  Clock::time_point committed_at_;

  std::vector<Problem> failures_;
  bool failures_listed_ = true;
  IngestReport report_;
};

// How a run stands once the plan's rearrangement has been made.
IngestReport report_before_work(const Plan& plan);

// Empties the queue of a folder that has nothing to do.
void clear_queue(const fs::path& out);

}  // namespace octavo::ingestion
