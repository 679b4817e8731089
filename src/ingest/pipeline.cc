#include "ingest/pipeline.h"

#include <algorithm>
#include <utility>

#include "base/trace.h"

namespace octavo::ingestion {
namespace {

// A CPU is at full speed on a few thousand tokens. A GPU needs many more, and two threads, so that
// one tokenizes while the other's batch runs.
constexpr int64_t cpu_batch_tokens = 4096;
constexpr int64_t gpu_batch_tokens = 131072;
constexpr int64_t min_batch_tokens = 512;
constexpr int gpu_threads = 2;

// For each thread, to outlast a commit, during which none are handed in.
constexpr size_t documents_in_stock = 32;

// Beyond this many finished rows, the writer is behind and no document is begun.
constexpr int64_t max_uncollected_rows = 16384;

// Of a document's effort. The rest is embedding.
constexpr double parsing_share = 0.1;

// Lets go of a lock for a scope.
class Unlocked {
 public:
  explicit Unlocked(std::unique_lock<std::mutex>& lock) : lock_(lock) { lock_.unlock(); }
  ~Unlocked() { lock_.lock(); }

 private:
  std::unique_lock<std::mutex>& lock_;
};

}  // namespace

Pipeline::Pipeline(const Encoder& encoder, Settings settings, ParseOptions parsing, int jobs)
    : encoder_(encoder),
      settings_(std::move(settings)),
      parsing_(std::move(parsing)),
      jobs_(jobs),
      max_embedding_(encoder.device() == Device::cuda ? gpu_threads : jobs),
      max_batch_tokens_(encoder.device() == Device::cuda ? gpu_batch_tokens : cpu_batch_tokens),
      throughput_{.device = encoder.device()} {
  for (int job = 0; job < jobs; ++job) {
    threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }
}

Pipeline::~Pipeline() {
  for (std::jthread& thread : threads_) thread.request_stop();  // All at once, before any join.
}

void Pipeline::submit(const Work& work) {
  const std::lock_guard lock{mutex_};
  unstarted_.push_back(&work);
  work_changed_.notify_one();
}

size_t Pipeline::wanted() {
  const std::lock_guard lock{mutex_};
  const size_t stock = documents_in_stock * jobs_;
  return unstarted_.size() < stock ? stock : 0;
}

Throughput Pipeline::throughput() const {
  const std::lock_guard lock{mutex_};
  return throughput_;
}

std::vector<Outcome> Pipeline::collect(std::chrono::milliseconds wait) {
  Lock lock{mutex_};
  outcome_ready_.wait_for(lock, wait, [&] { return !outcomes_.empty() || fault_; });
  if (outcomes_.empty() && fault_) std::rethrow_exception(fault_);
  if (std::exchange(uncollected_rows_, 0) >= max_uncollected_rows) work_changed_.notify_all();
  return std::exchange(outcomes_, {});
}

void Pipeline::serve(const std::stop_token& stop) {
  Lock lock{mutex_};
  try {
    while (work_changed_.wait(lock, stop, [&] { return should_embed() || can_prepare(); }) &&
           !stop.stop_requested() && !fault_) {
      should_embed() ? embed_next(lock, stop) : prepare_next(lock, stop);
      work_changed_.notify_all();
    }
  } catch (...) {
    if (!fault_) fault_ = std::current_exception();
    outcome_ready_.notify_one();
  }
}

bool Pipeline::can_prepare() const {
  return !unstarted_.empty() && uncollected_rows_ < max_uncollected_rows &&
         unembedded_tokens_ < 4 * max_embedding_ * max_batch_tokens_;
}

bool Pipeline::should_embed() const {
  return !unembedded_.empty() && embedding_ < max_embedding_ &&
         (unembedded_tokens_ >= cpu_batch_tokens || !can_prepare());
}

void Pipeline::prepare_next(Lock& lock, const std::stop_token& stop) {
  const Work& work = *unstarted_.front();
  ParseOptions options = parsing_;
  // With fewer documents than threads, each is spread over several workers.
  options.jobs = std::max(1, jobs_ / static_cast<int>(unstarted_.size() + preparing_));
  unstarted_.pop_front();
  double credited = 0;
  const auto credit = [&](double share) {
    throughput_.effort += (share - std::exchange(credited, share)) * effort_of(work);
  };
  options.on_pages = [&](int done, int total) {
    const std::lock_guard guard{mutex_};
    credit(parsing_share * done / std::max(total, 1));
  };

  const auto document = std::make_shared<Underway>(Underway{&work});
  PreparedDocument& prepared = document->prepared;
  std::optional<Error> failure;
  ++preparing_;
  try {
    const Unlocked unlocked{lock};
    prepared = prepare(work.input.path, work.source, options, encoder_, settings_, stop);
  } catch (const Error& error) {
    if (error.code() == Code::cancelled) throw;
    failure = error;
  }
  --preparing_;

  if (prepared.texts.empty()) {
    credit(1);
    throughput_.pages += prepared.document.entry.pages;
    finish({&work, std::move(failure), std::move(prepared.document)});
  } else {
    credit(parsing_share);
    unembedded_tokens_ += prepared.document.tokens;
    unembedded_.push_back(document);
  }
}

// A batch runs on across documents. When little is left, it is shared among the threads.
Pipeline::Batch Pipeline::take_batch() {
  const int64_t wanted_tokens = std::clamp(unembedded_tokens_ / (max_embedding_ - embedding_),
                                           min_batch_tokens, max_batch_tokens_);
  Batch batch;
  while (batch.tokens < wanted_tokens && !unembedded_.empty()) {
    Underway& document = *unembedded_.front();
    Slice& slice = batch.slices.emplace_back(Slice{unembedded_.front(), document.rows_taken, 0});
    std::vector<std::string>& texts = document.prepared.texts;
    for (; batch.tokens < wanted_tokens && document.rows_taken < texts.size(); ++slice.rows) {
      batch.tokens += document.prepared.tokens[document.rows_taken];
      batch.texts.push_back(std::move(texts[document.rows_taken++]));
    }
    if (document.rows_taken == texts.size()) unembedded_.pop_front();
  }
  unembedded_tokens_ -= batch.tokens;
  return batch;
}

void Pipeline::embed_next(Lock& lock, const std::stop_token& stop) {
  const Batch batch = take_batch();
  ++embedding_;
  work_changed_.notify_all();
  {
    const Unlocked unlocked{lock};
    const TraceSpan span{"embed", batch.tokens};
    const std::vector<float> vectors = encoder_.encode(batch.texts, stop);
    const size_t dimension = encoder_.dimension();
    const float* next = vectors.data();
    for (const Slice& slice : batch.slices) {
      float* rows = slice.document->prepared.document.vectors.data();
      std::copy_n(next, slice.rows * dimension, rows + slice.first_row * dimension);
      next += slice.rows * dimension;
    }
  }
  --embedding_;

  throughput_.chunks += std::ssize(batch.texts);
  throughput_.tokens += batch.tokens;
  for (const Slice& slice : batch.slices) {
    auto& [work, prepared, rows_taken, rows_done] = *slice.document;
    const double share = 1.0 * slice.rows / prepared.texts.size();
    throughput_.effort += share * (1 - parsing_share) * effort_of(*work);
    throughput_.pages += share * prepared.document.entry.pages;
    rows_done += slice.rows;
    if (rows_done == prepared.texts.size()) {
      finish({work, std::nullopt, std::move(prepared.document)});
    }
  }
}

void Pipeline::finish(Outcome outcome) {
  uncollected_rows_ += outcome.document.entry.rows;
  outcomes_.push_back(std::move(outcome));
  outcome_ready_.notify_one();
}

}  // namespace octavo::ingestion
