// Parses, chunks and embeds documents on one budget of threads, with the stages overlapped.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "ingest/prepare.h"
#include "ingest/stages.h"
#include "octavo/encoder.h"
#include "octavo/parse.h"

namespace octavo::ingestion {

// Each thread embeds a batch if one is ready, and else prepares the next document. So no stage has
// threads of its own to leave idle, and little waits between the stages.
class Pipeline final : public Stages {
 public:
  Pipeline(const Encoder& encoder, Settings settings, ParseOptions parsing, int jobs);
  ~Pipeline() override;

  size_t wanted() override;
  void submit(const Work& work) override;
  std::vector<Outcome> collect(std::chrono::milliseconds wait) override;
  Throughput throughput() const override;

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Underway {
    const Work* work;
    PreparedDocument prepared;
    size_t rows_taken = 0;
    size_t rows_done = 0;
  };
  struct Slice {
    std::shared_ptr<Underway> document;
    size_t first_row;
    size_t rows;
  };
  struct Batch {
    std::vector<Slice> slices;
    std::vector<std::string> texts;
    int64_t tokens = 0;
  };

  void serve(const std::stop_token& stop);
  bool can_prepare() const;
  bool should_embed() const;
  void prepare_next(Lock& lock, const std::stop_token& stop);
  Batch take_batch();
  void embed_next(Lock& lock, const std::stop_token& stop);
  void finish(Outcome outcome);

  const Encoder& encoder_;
  const Settings settings_;
  const ParseOptions parsing_;
  const int jobs_;
  const int max_embedding_;
  const int64_t max_batch_tokens_;

  mutable std::mutex mutex_;
  std::condition_variable_any work_changed_;
  std::condition_variable outcome_ready_;
  std::deque<const Work*> unstarted_;
  std::deque<std::shared_ptr<Underway>> unembedded_;
  std::vector<Outcome> outcomes_;
  int64_t unembedded_tokens_ = 0;
  int64_t uncollected_rows_ = 0;
  int preparing_ = 0;
  int embedding_ = 0;
  Throughput throughput_;
  std::exception_ptr fault_;

  std::vector<std::jthread> threads_;  // Last, so that they end first.
};

}  // namespace octavo::ingestion
