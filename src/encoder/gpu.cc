// Each thread tokenizes a group of texts, borrows a lane, and sleeps until the GPU has answered.
// While a few do that, the others tokenize.
#include "encoder/gpu.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/library.h"
#include "base/threads.h"
#include "base/trace.h"
#include "encoder/cuda/module.h"

namespace octavo::encoder {
namespace {

// On an H100, half of this is 4% slower, and more is no faster.
constexpr int batch_tokens = 32768;
constexpr int batch_texts = 2048;

// One lane's kernels run while the next one's are being queued.
constexpr int lane_count = 3;

// Prose has about 4.5 bytes to a token. A group with more tokens than guessed takes two batches.
constexpr size_t guessed_token_bytes = 3;

void require_attention_on(int gpu) {
  const attention::Hardware hardware = attention::hardware();
  if (hardware.gpus.empty() && hardware.gpu_problem.empty()) {
    throw Error{Code::not_found, "this process sees no NVIDIA GPU", "use the device cpu or auto"};
  }
  if (!hardware.gpus.empty() && gpu >= std::ssize(hardware.gpus)) {
    throw Error{Code::not_found, concat("there is no GPU ", gpu),
                concat("this process sees ", hardware.gpus.size(), ", numbered from 0")};
  }
  if (hardware.gpus.empty() || hardware.gpus[gpu].backends.empty()) {
    throw Error{Code::unsupported, hardware.gpu_problem};
  }
}

// By attention's word, so that what makes it treat a GPU as an older one holds here too.
bool is_hopper(int gpu) {
  return attention::hardware().gpus[gpu].backends.front() == attention::Backend::hopper;
}

const cuda::Module& load_module(int gpu) {
  require_attention_on(gpu);
  const char* remedy = "build Octavo where nvcc is on PATH";
  const SharedLibrary library{runtime_file(cuda::module_file), remedy};
  const cuda::Module& module =
      *library.function<const cuda::Module*()>("octavo_encoder_cuda_module")();
  if (module.version != cuda::module_version) {
    throw Error{Code::mismatch, concat(cuda::module_file, " belongs to another release"), remedy};
  }
  return module;
}

std::unique_ptr<cuda::DeviceModel> upload(const Model& model, int gpu) {
  const cuda::Module& module = load_module(gpu);
  return module.upload(model, gpu, is_hopper(gpu));
}

class GpuBackend : public Backend {
 public:
  GpuBackend(const Model& model, int gpu)
      : shape_(model.shape),
        capacity_{std::max(batch_tokens, shape_.max_tokens), batch_texts},
        model_(upload(model, gpu)) {
    for (int i = 0; i < lane_count; ++i) {
      idle_.push_back(model_->open_lane(capacity_, attention::forward));
    }
    // What attention cannot do shows now, while the CPU can still be chosen.
    std::vector<float> vector(shape_.hidden);
    run({.ids = {0, 0}, .offsets = {0, 2}}, vector.data());
  }

  void encode(const Job& job) const override {
    const std::vector<size_t> starts = group_starts(job.texts);
    parallel_for(starts.size() - 1, job.threads, [&](size_t group, int) {
      for (size_t next = starts[group]; next < starts[group + 1];) {
        throw_if_stopped(job.stop);
        const cuda::Batch batch =
            tokenize(job.tokenizer, job.texts.subspan(next, starts[group + 1] - next));
        run(batch, job.vectors + next * shape_.hidden);
        next += batch.texts();
      }
    });
  }

 private:
  // The first text of each group, then the end.
  std::vector<size_t> group_starts(std::span<const std::string> texts) const {
    std::vector<size_t> starts;
    size_t tokens = 0;
    for (size_t i = 0; i < texts.size(); ++i) {
      const size_t guess =
          std::min<size_t>(texts[i].size() / guessed_token_bytes + 2, shape_.max_tokens);
      if (i == 0 || std::cmp_greater(tokens + guess, capacity_.tokens) ||
          std::cmp_equal(i - starts.back(), capacity_.texts)) {
        starts.push_back(i);
        tokens = 0;
      }
      tokens += guess;
    }
    starts.push_back(texts.size());
    return starts;
  }

  // Takes as many of the texts as fit a lane.
  cuda::Batch tokenize(const Tokenizer& tokenizer, std::span<const std::string> texts) const {
    const TraceSpan span{"tokenize", std::ssize(texts)};
    cuda::Batch batch;
    for (const std::string& text : texts) {
      tokenizer.encode(text, batch.ids, shape_.max_tokens);
      if (std::ssize(batch.ids) > capacity_.tokens) break;
      batch.offsets.push_back(static_cast<int32_t>(batch.ids.size()));
    }
    batch.ids.resize(batch.offsets.back());
    return batch;
  }

  void run(const cuda::Batch& batch, float* vectors) const {
    std::unique_lock lock{mutex_};
    lane_returned_.wait(lock, [this] { return !idle_.empty(); });
    const auto give_back = [this](cuda::Lane* lane) {
      const std::lock_guard returning{mutex_};
      idle_.emplace_back(lane);
      lane_returned_.notify_one();
    };
    const std::unique_ptr<cuda::Lane, decltype(give_back)> lane{idle_.back().release(), give_back};
    idle_.pop_back();
    lock.unlock();
    const TraceSpan span{"encode batch", std::ssize(batch.ids)};
    lane->run(batch, vectors);
  }

  const Architecture shape_;
  const cuda::Capacity capacity_;
  const std::unique_ptr<cuda::DeviceModel> model_;
  mutable std::mutex mutex_;
  mutable std::condition_variable lane_returned_;
  mutable std::vector<std::unique_ptr<cuda::Lane>> idle_;
};

}  // namespace

bool has_gpu() {
  const attention::Hardware hardware = attention::hardware();
  return !hardware.gpus.empty() || !hardware.gpu_problem.empty();
}

std::string gpu_problem() {
  try {
    if (!has_gpu()) return {};
    const cuda::Module& module = load_module(0);
    if (!is_hopper(0)) module.load_cublas();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

std::unique_ptr<Backend> gpu_backend(const Model& model, int gpu) {
  if (model.distance_bias.rows > 0) {
    throw Error{Code::unsupported, "MPNet's relative position bias is not implemented on the GPU",
                "use the device cpu"};
  }
  return std::make_unique<GpuBackend>(model, gpu);
}

}  // namespace octavo::encoder
