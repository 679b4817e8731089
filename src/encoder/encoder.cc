#include "octavo/encoder.h"

#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <ranges>

#include "base/error.h"
#include "base/threads.h"
#include "base/trace.h"
#include "encoder/bert.h"
#include "encoder/cpu/backend.h"
#include "encoder/description.h"
#include "encoder/gpu.h"
#include "encoder/pull.h"
#include "encoder/script.h"

namespace octavo {
namespace {

// Output folders record this, so the files that count, their order and the hash may never change.
std::string hash_of(const std::vector<fs::path>& files) {
  uint64_t hash = 0;
  for (const fs::path& path : files) {
    const MappedFile file{path};
    hash = XXH3_64bits_withSeed(file.bytes().data(), file.bytes().size(), hash);
  }
  char digits[17];
  std::snprintf(digits, sizeof digits, "%016" PRIx64, hash);
  return digits;
}

bool are_finite(std::span<const float> values, int threads) {
  constexpr size_t stretch = 1 << 17;
  std::atomic<bool> finite = true;
  parallel_for((values.size() + stretch - 1) / stretch, threads, [&](size_t index, int) {
    const auto some = values.subspan(index * stretch) | std::views::take(stretch);
    if (!std::ranges::all_of(some, [](float value) { return std::isfinite(value); }))
      finite = false;
  });
  return finite;
}

std::unique_ptr<encoder::Backend> gpu_if_wanted(const EncoderOptions& options,
                                                const encoder::Model& model) {
  if (options.precision == Precision::int8) {
    if (options.device == Device::automatic && encoder::has_gpu()) {
      warn("embedding on the CPU, because int8 does not run on the GPU");
    }
    return nullptr;
  }
  if (options.device == Device::cuda) return encoder::gpu_backend(model, options.gpu);
  if (options.device == Device::cpu || !encoder::has_gpu()) return nullptr;
  try {
    return encoder::gpu_backend(model, options.gpu);
  } catch (const Error& error) {
    warn(concat("embedding on the CPU, because the GPU cannot be used: ", error.what()));
    return nullptr;
  }
}

}  // namespace

std::string_view to_string(Precision precision) {
  return precision == Precision::int8 ? "int8" : "float";
}

Precision precision_named(std::string_view name) {
  for (const Precision precision : {Precision::floating, Precision::int8}) {
    if (name == to_string(precision)) return precision;
  }
  throw Error{Code::invalid_argument, concat("the precision is '", name, "'"),
              "give 'float' or 'int8'"};
}

struct Encoder::State {
  State(const ModelFiles& files, encoder::Description description)
      : name(files.model()),
        revision(files.commit().empty() ? hash_of(files.used()) : files.commit()),
        weights(description.weights),
        model(bind_bert(description, weights)),
        tokenizer(std::move(description.tokenizer)),
        prefixes(std::move(description.prefixes)) {}

  std::string name;
  std::string revision;
  encoder::Safetensors weights;
  encoder::Model model;
  encoder::Tokenizer tokenizer;
  encoder::Prefixes prefixes;
  std::atomic_flag warned_of_script;
  int threads = 1;
  Device device = Device::cpu;
  Precision precision = Precision::floating;
  std::unique_ptr<encoder::Backend> backend;
};

Encoder::Encoder(const EncoderOptions& options, const std::stop_token& stop) {
  const TraceSpan span{"load model"};
  const int threads = thread_budget(options.jobs);
  if (options.gpu < 0) {
    throw Error{Code::invalid_argument, concat("gpu is ", options.gpu), "GPUs are numbered from 0"};
  }
  if (options.precision == Precision::int8 && options.device == Device::cuda) {
    throw Error{Code::invalid_argument, "the precision int8 does not run on the GPU",
                "choose the device cpu, or the precision float"};
  }
  ModelFiles files{options.model, options.revision, options.on_download, stop};
  state_ = std::make_unique<State>(files, encoder::describe(files));
  state_->threads = threads;
  state_->precision = options.precision;
  state_->backend = gpu_if_wanted(options, state_->model);
  state_->device = state_->backend ? Device::cuda : Device::cpu;
  if (!state_->backend) {
    state_->backend = encoder::cpu_backend(state_->model, options.precision, threads);
  }
}

Encoder::Encoder(Encoder&&) noexcept = default;
Encoder& Encoder::operator=(Encoder&&) noexcept = default;
Encoder::~Encoder() = default;

std::vector<float> Encoder::encode(std::span<const std::string> texts,
                                   const std::stop_token& stop) const {
  std::vector<float> vectors(texts.size() * dimension());
  encode_into(texts, vectors, stop);
  return vectors;
}

void Encoder::encode_into(std::span<const std::string> texts, std::span<float> vectors,
                          const std::stop_token& stop) const {
  if (vectors.size() != texts.size() * dimension()) {
    throw Error{Code::invalid_argument,
                concat(texts.size(), " texts do not give ", vectors.size(), " values"),
                concat("make room for ", dimension(), " for each")};
  }
  if (!state_->warned_of_script.test()) {
    const std::string_view script = encoder::unsuited_script(texts, state_->tokenizer);
    if (!script.empty() && !state_->warned_of_script.test_and_set()) {
      warn(concat("the model ", state_->name, " has few words in the ", script,
                  " script, so such texts get poor vectors; choose a model for their language, or "
                  "a multilingual one"));
    }
  }
  if (device() == Device::cpu) std::ranges::fill(vectors, 0.0F);
  state_->backend->encode({state_->tokenizer, texts, vectors.data(), state_->threads, stop});
  if (!are_finite(vectors, state_->threads)) {
    throw Error{Code::damaged,
                concat("the model ", state_->name, " gave a value that is not finite"),
                device() == Device::cpu ? "check its weights"
                                        : "it may overflow half precision: use the CPU"};
  }
}

int Encoder::count_tokens(std::string_view text) const {
  std::vector<encoder::TokenId> ids;
  state_->tokenizer.encode(text, ids);
  return static_cast<int>(ids.size());
}

int Encoder::dimension() const { return state_->model.shape.hidden; }
int Encoder::max_tokens() const { return state_->model.shape.max_tokens; }
Device Encoder::device() const { return state_->device; }
Precision Encoder::precision() const { return state_->precision; }
const std::string& Encoder::revision() const { return state_->revision; }
const std::string& Encoder::query_prefix() const { return state_->prefixes.query; }
const std::string& Encoder::passage_prefix() const { return state_->prefixes.passage; }

CachedModel encoder::pull_model(const std::string& name, const DownloadProgress& on_download,
                                const std::stop_token& stop) {
  if (is_model_folder(name)) {
    throw Error{Code::invalid_argument, concat(name, " is a folder, which needs no download"),
                "give a Hugging Face name, from a place that has no folder of that name"};
  }
  ModelFiles files{name, "main", on_download, stop};
  describe(files);
  CachedModel model{name, files.commit()};
  for (const fs::path& path : files.used()) model.size_bytes += fs::file_size(path);
  return model;
}

}  // namespace octavo
