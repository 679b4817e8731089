#include "app/serve/embedder.h"

#include <algorithm>

#include "app/serve/metrics.h"
#include "base/error.h"
#include "base/threads.h"
#include "base/trace.h"
#include "ingest/settings.h"

namespace octavo::serving {
namespace {

// Enough for full speed. More would only lengthen the wait for the next batch.
constexpr size_t cpu_tokens_per_thread = 1024;
constexpr size_t gpu_tokens = 128 << 10;
constexpr size_t usual_bytes_per_token = 4;

}  // namespace

struct Embedder::Job {
  std::vector<std::string> texts;
  std::vector<float> vectors;
  TraceContext trace = current_trace();
  size_t taken = 0;
  size_t done = 0;
  std::exception_ptr failure;
  std::condition_variable_any ended;
};

struct Embedder::Batch {
  std::vector<std::string> texts;
  std::vector<std::pair<std::shared_ptr<Job>, size_t>> rows;  // Where each text came from.
};

Embedder::Embedder(EncoderOptions options, Metrics& metrics)
    : options_(std::move(options)),
      metrics_(metrics),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

const Encoder& Embedder::encoder(const std::stop_token& stop) {
  if (loaded_ != nullptr) return *loaded_;
  const parsing::Turn turn = loading_.take(stop);
  throw_if_stopped(stop);
  // Not stopped with the request: else impatient clients would keep a download from ever ending.
  if (!encoder_) {
    encoder_ =
        options_.revision.empty() ? Encoder{options_} : ingestion::load_recorded(options_, {});
  }
  loaded_ = &*encoder_;
  return *encoder_;
}

std::vector<float> Embedder::embed(std::vector<std::string> texts, const std::stop_token& stop) {
  if (texts.empty()) return {};
  const size_t count = texts.size();
  const size_t dimension = encoder(stop).dimension();
  const TraceSpan span{"embed", std::ssize(texts)};
  const auto job = std::make_shared<Job>();
  job->texts = std::move(texts);
  job->vectors.resize(count * dimension);

  std::unique_lock lock{mutex_};
  jobs_.push_back(job);
  submitted_.notify_one();
  job->ended.wait(lock, stop, [&] { return job->done == count || job->failure; });
  std::erase(jobs_, job);
  throw_if_stopped(stop);
  if (job->failure) std::rethrow_exception(job->failure);
  return std::move(job->vectors);
}

Embedder::Batch Embedder::take_batch() {
  const size_t max_text_tokens = encoder_->max_tokens();
  const size_t budget = encoder_->device() == Device::cuda
                            ? gpu_tokens
                            : cpu_tokens_per_thread * thread_budget(options_.jobs);
  Batch batch;
  for (size_t tokens = 0; tokens < budget && !jobs_.empty(); jobs_.pop_front()) {
    const std::shared_ptr<Job> job = jobs_.front();
    std::string& text = job->texts[job->taken];
    tokens += std::min(text.size() / usual_bytes_per_token + 2, max_text_tokens);
    batch.texts.push_back(std::move(text));
    batch.rows.emplace_back(job, job->taken++);
    if (job->taken < job->texts.size()) jobs_.push_back(job);
  }
  return batch;
}

void Embedder::run(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (submitted_.wait(lock, stop, [&] { return !jobs_.empty(); })) {
    const Batch batch = take_batch();
    lock.unlock();
    std::vector<float> vectors;
    std::exception_ptr failure;
    try {
      const TraceScope scope{batch.rows.front().first->trace};
      vectors = encoder_->encode(batch.texts, stop);
      metrics_.add(Metric::embedding_batches, 1);
      metrics_.add(Metric::embedded_texts, batch.texts.size());
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    const size_t dimension = encoder_->dimension();
    for (size_t index = 0; index < batch.rows.size(); ++index) {
      const auto& [job, row] = batch.rows[index];
      if (failure) {
        job->failure = failure;
      } else {
        std::copy_n(&vectors[index * dimension], dimension, &job->vectors[row * dimension]);
      }
      if (++job->done == job->texts.size() || failure) job->ended.notify_one();
    }
  }
}

}  // namespace octavo::serving
