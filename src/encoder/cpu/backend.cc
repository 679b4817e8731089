// Each thread takes a batch of whole texts through every layer, so threads never wait for each
// other. Only when there are fewer batches than threads do several share one.
#include "encoder/cpu/backend.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/threads.h"
#include "base/trace.h"
#include "encoder/cpu/biased_attention.h"
#include "encoder/cpu/kernels.h"
#include "encoder/safetensors.h"
#include "octavo/attention.h"

namespace octavo::encoder {
namespace {

using cpu::Buffer;
using cpu::Finish;

constexpr size_t batch_tokens = 768;
constexpr size_t least_batch_tokens = 96;

constexpr size_t texts_tokenized_at_once = 32;

using Tokens = std::vector<TokenId>;

struct PackedLayer {
  cpu::PackedLinear query, key, value, attention_out, up, down;
  cpu::PackedNorm attention_norm, output_norm;
};

struct BlockScratch {
  cpu::PackedRows packed;
  Buffer<float> intermediate;
};

// One batch's state, with a row for each token.
struct Workspace {
  std::vector<int32_t> offsets;
  Buffer<float> hidden, query, key, value, attended;
  std::vector<BlockScratch> scratch;  // By thread.
};

std::vector<Tokens> tokenize(const Job& job, int max_tokens) {
  const TraceSpan span{"tokenize", std::ssize(job.texts)};
  std::vector<Tokens> texts(job.texts.size());
  const size_t groups = (texts.size() + texts_tokenized_at_once - 1) / texts_tokenized_at_once;
  parallel_for(groups, job.threads, [&](size_t group, int) {
    throw_if_stopped(job.stop);
    const size_t first = group * texts_tokenized_at_once;
    for (size_t i = first; i < std::min(first + texts_tokenized_at_once, texts.size()); ++i) {
      job.tokenizer.encode(job.texts[i], texts[i], max_tokens);
    }
  });
  return texts;
}

// The first text of each batch, then the end. The last batches shrink, so that threads end
// together.
std::vector<size_t> batch_starts(const std::vector<Tokens>& texts, int threads) {
  size_t remaining = 0;
  for (const Tokens& text : texts) remaining += text.size();
  std::vector<size_t> starts{0};
  for (size_t next = 0; next < texts.size(); starts.push_back(next)) {
    const size_t budget = std::clamp<size_t>(remaining / threads, least_batch_tokens, batch_tokens);
    size_t taken = texts[next++].size();
    while (next < texts.size() && taken + texts[next].size() <= budget) {
      taken += texts[next++].size();
    }
    remaining -= taken;
  }
  return starts;
}

class CpuBackend : public Backend {
 public:
  CpuBackend(const Model& model, Precision precision, int threads)
      : model_(model),
        shape_(model.shape),
        stride_(cpu::padded(shape_.hidden)),
        kernels_(cpu::kernels_for(attention::instruction_set(), precision)),
        segment_(cpu::padded_row(model.segments)),
        embedding_norm_(pack(model.embedding_norm)),
        biases_(cpu::biases_by_distance(model)),
        layers_(model.layers.size()) {
    parallel_for(layers_.size(), threads,
                 [&](size_t index, int) { layers_[index] = pack(model.layers[index]); });
  }

  void encode(const Job& job) const override {
    const std::vector<Tokens> texts = tokenize(job, shape_.max_tokens);
    const std::vector<size_t> starts = batch_starts(texts, job.threads);
    const size_t batches = starts.size() - 1;
    if (batches == 0) return;
    const int threads_each = std::max(1, static_cast<int>(job.threads / batches));
    std::vector<Workspace> workspaces(job.threads);
    parallel_for(batches, job.threads, [&](size_t batch, int lane) {
      const std::span group{texts.data() + starts[batch], texts.data() + starts[batch + 1]};
      run(group, threads_each, job.stop, workspaces[lane]);
      pool(workspaces[lane], job.vectors + starts[batch] * shape_.hidden);
    });
  }

 private:
  cpu::PackedNorm pack(const Norm& norm) const {
    return {shape_.hidden, shape_.norm_epsilon, cpu::padded_row(norm.gain),
            cpu::padded_row(norm.bias)};
  }

  PackedLayer pack(const Layer& layer) const {
    return {kernels_.pack(layer.query), kernels_.pack(layer.key),
            kernels_.pack(layer.value), kernels_.pack(layer.attention_out),
            kernels_.pack(layer.up),    kernels_.pack(layer.down),
            pack(layer.attention_norm), pack(layer.output_norm)};
  }

  void run(std::span<const Tokens> texts, int threads, const std::stop_token& stop,
           Workspace& work) const {
    work.offsets.assign(1, 0);
    for (const Tokens& text : texts) work.offsets.push_back(work.offsets.back() + text.size());
    const int rows = work.offsets.back();
    const TraceSpan span{"encode batch", rows};
    const size_t floats = rows * stride_;
    for (auto* buffer : {&work.hidden, &work.query, &work.key, &work.value, &work.attended}) {
      buffer->resize(std::max(buffer->size(), floats));
    }
    work.scratch.resize(threads);
    embed(texts, work.hidden.data());

    // Between two attentions, rows go through all the steps in blocks.
    const int block_rows = kernels_.block_rows;
    const int tile_rows = kernels_.tile_rows;
    const int tiles = (rows + tile_rows - 1) / tile_rows;
    const int blocks =
        std::min(tiles, cpu::round_up((rows + block_rows - 1) / block_rows, threads));
    const auto first_row = [&](size_t block) {
      return std::min(rows, static_cast<int>(block * tiles / blocks) * tile_rows);
    };
    for (size_t layer = 0; layer <= layers_.size(); ++layer) {
      parallel_for(blocks, threads, [&](size_t block, int lane) {
        throw_if_stopped(stop);
        const size_t at = first_row(block) * stride_;
        const int count = first_row(block + 1) - first_row(block);
        if (layer > 0) after_attention(layers_[layer - 1], work, at, count, work.scratch[lane]);
        if (layer < layers_.size()) project(layers_[layer], work, at, count, work.scratch[lane]);
      });
      if (layer < layers_.size()) attend(work, threads);
    }
  }

  void embed(std::span<const Tokens> texts, float* row) const {
    std::vector<float> position(shape_.hidden);
    for (const Tokens& text : texts) {
      for (int place = 0; place < std::ssize(text); ++place, row += stride_) {
        read_row(model_.words, text[place], row);
        read_row(model_.positions, place, position.data());
        for (int i = 0; i < shape_.hidden; ++i) row[i] += position[i] + segment_[i];
        kernels_.normalize(row, 1, embedding_norm_);
      }
    }
  }

  // This and the next work on `rows` rows, from the float at `at`.
  void project(const PackedLayer& layer, Workspace& work, size_t at, int rows,
               BlockScratch& scratch) const {
    kernels_.quantize(&work.hidden[at], rows, stride_, scratch.packed);
    kernels_.multiply(scratch.packed, layer.query, Finish::store, &work.query[at]);
    kernels_.multiply(scratch.packed, layer.key, Finish::store, &work.key[at]);
    kernels_.multiply(scratch.packed, layer.value, Finish::store, &work.value[at]);
  }

  void after_attention(const PackedLayer& layer, Workspace& work, size_t at, int rows,
                       BlockScratch& scratch) const {
    float* hidden = &work.hidden[at];
    kernels_.quantize(&work.attended[at], rows, stride_, scratch.packed);
    kernels_.multiply(scratch.packed, layer.attention_out, Finish::add, hidden);
    kernels_.normalize(hidden, rows, layer.attention_norm);

    const int width = cpu::padded(shape_.intermediate);
    const size_t floats = static_cast<size_t>(rows) * width;
    scratch.intermediate.resize(std::max(scratch.intermediate.size(), floats));
    kernels_.quantize(hidden, rows, stride_, scratch.packed);
    kernels_.multiply(scratch.packed, layer.up, Finish::gelu, scratch.intermediate.data());
    kernels_.quantize(scratch.intermediate.data(), rows, width, scratch.packed);
    kernels_.multiply(scratch.packed, layer.down, Finish::add, hidden);
    kernels_.normalize(hidden, rows, layer.output_norm);
  }

  void attend_with_bias(Workspace& work, int threads) const {
    const int dim = shape_.hidden / shape_.heads;
    parallel_for((work.offsets.size() - 1) * shape_.heads, threads, [&](size_t index, int) {
      const size_t text = index / shape_.heads;
      const size_t head = index % shape_.heads;
      const size_t at = work.offsets[text] * stride_ + head * dim;
      cpu::attend_with_bias({.query = &work.query[at],
                             .key = &work.key[at],
                             .value = &work.value[at],
                             .out = &work.attended[at],
                             .tokens = work.offsets[text + 1] - work.offsets[text],
                             .dim = dim,
                             .stride = stride_,
                             .bias = &biases_[head][shape_.max_tokens]});
    });
  }

  void attend(Workspace& work, int threads) const {
    if (!biases_.empty()) return attend_with_bias(work, threads);
    const int64_t rows = work.offsets.back();
    const int64_t stride = stride_;
    const attention::Shape shape{1, rows, shape_.heads, shape_.hidden / shape_.heads};
    const attention::Strides strides{rows * stride, stride, shape.dim};
    const auto input = [&](const Buffer<float>& values) {
      return attention::Tensor<const void>{
          .data = values.data(), .shape = shape, .strides = strides};
    };
    int longest = 0;
    for (size_t text = 1; text < work.offsets.size(); ++text) {
      longest = std::max(longest, work.offsets[text] - work.offsets[text - 1]);
    }
    attention::forward({.query = input(work.query),
                        .key = input(work.key),
                        .value = input(work.value),
                        .packing = attention::Packing{.sequences = std::ssize(work.offsets) - 1,
                                                      .query_offsets = work.offsets.data(),
                                                      .key_offsets = work.offsets.data(),
                                                      .max_query_tokens = longest,
                                                      .max_key_tokens = longest}},
                       {.out = {.data = work.attended.data(), .shape = shape, .strides = strides}},
                       {}, {.threads = threads});
  }

  // `vectors` starts as zeros.
  void pool(const Workspace& work, float* vectors) const {
    const int width = shape_.hidden;
    for (size_t text = 0; text + 1 < work.offsets.size(); ++text, vectors += width) {
      const int first = work.offsets[text];
      const int rows = shape_.pooling == Pooling::mean ? work.offsets[text + 1] - first : 1;
      for (int row = first; row < first + rows; ++row) {
        for (int i = 0; i < width; ++i) vectors[i] += work.hidden[row * stride_ + i];
      }
      float squares = 0;
      for (int i = 0; i < width; ++i) squares += vectors[i] * vectors[i];
      const float divisor = shape_.unit_length ? std::max(std::sqrt(squares), 1e-12F) : rows;
      for (int i = 0; i < width; ++i) vectors[i] /= divisor;
    }
  }

  const Model& model_;
  const Architecture shape_;
  const size_t stride_;  // Of a hidden row, in floats.
  const cpu::Kernels kernels_;
  const Buffer<float> segment_;
  const cpu::PackedNorm embedding_norm_;
  const std::vector<std::vector<float>> biases_;
  std::vector<PackedLayer> layers_;
};

}  // namespace

std::unique_ptr<Backend> cpu_backend(const Model& model, Precision precision, int threads) {
  return std::make_unique<CpuBackend>(model, precision, threads);
}

}  // namespace octavo::encoder
