#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "octavo/encoder.h"
#include "parse/turns.h"

namespace octavo::serving {

class Metrics;

// The server's one model. Texts that requests bring while it is busy share its next batch, which
// takes from each request in turn, so a long one does not hold up a short one.
class Embedder {
 public:
  // With a revision in `options`, no other is accepted.
  Embedder(EncoderOptions options, Metrics& metrics);

  const std::string& name() const { return options_.model; }

  // Loads it on first use. After a failure, the next call tries again.
  const Encoder& encoder(const std::stop_token& stop);
  const Encoder* if_loaded() const { return loaded_; }

  // A row for each text.
  std::vector<float> embed(std::vector<std::string> texts, const std::stop_token& stop);

 private:
  struct Job;
  struct Batch;

  void run(const std::stop_token& stop);
  Batch take_batch();

  const EncoderOptions options_;
  Metrics& metrics_;
  parsing::Turns loading_{1};  // A lock whose wait can be stopped.
  std::optional<Encoder> encoder_;
  std::atomic<const Encoder*> loaded_ = nullptr;
  std::mutex mutex_;
  std::condition_variable_any submitted_;
  std::deque<std::shared_ptr<Job>> jobs_;  // Those with texts that no batch has taken.
  std::jthread thread_;
};

}  // namespace octavo::serving
