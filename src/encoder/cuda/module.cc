#include "encoder/cuda/module.h"

#include <cuda_fp16.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "encoder/cuda/fused_layers.h"
#include "encoder/cuda/kernels.h"
#include "encoder/cuda/products.h"
#include "encoder/cuda/runtime.h"

namespace octavo::encoder::cuda {
namespace {

struct Weights {
  int gpu = current_gpu();
  Architecture shape;
  Embeddings embeddings;
  std::vector<DeviceLayer> layers;
  std::optional<FusedLayers> fused;
  std::vector<DeviceArray<Half>> memory;
};

// Copies tensors as they are stored, and converts them on the GPU.
class Uploader {
 public:
  Weights upload(const Model& model, bool fuses) && {
    weights_.shape = model.shape;
    weights_.embeddings = {stack({model.words}), stack({model.positions}), stack({model.segments}),
                           norm(model.embedding_norm)};
    for (const Layer& layer : model.layers) {
      weights_.layers.push_back({{stack({layer.query.weight, layer.key.weight, layer.value.weight}),
                                  stack({layer.query.bias, layer.key.bias, layer.value.bias}),
                                  3 * model.shape.hidden, model.shape.hidden},
                                 linear(layer.attention_out),
                                 linear(layer.up),
                                 linear(layer.down),
                                 norm(layer.attention_norm),
                                 norm(layer.output_norm)});
    }
    if (fuses) weights_.fused.emplace(weights_.layers, stream_.get());
    check(cudaStreamSynchronize(stream_.get()));
    return std::move(weights_);
  }

 private:
  static constexpr size_t staged_values = 1 << 20;

  static size_t count(const Matrix& matrix) {
    return static_cast<size_t>(matrix.rows) * matrix.columns;
  }

  const Half* stack(std::initializer_list<Matrix> parts) {
    size_t total = 0;
    for (const Matrix& part : parts) total += count(part);
    Half* const first = weights_.memory.emplace_back(device_array<Half>(total)).get();
    Half* next = first;
    for (const Matrix& part : parts) {
      const size_t value_bytes = size_bytes(part.type);
      for (size_t done = 0; done < count(part); done += staged_values) {
        const size_t values = std::min(staged_values, count(part) - done);
        check(cudaMemcpyAsync(staging_.get(), &part.bytes[done * value_bytes], values * value_bytes,
                              cudaMemcpyHostToDevice, stream_.get()));
        convert(staging_.get(), part.type, values, next, stream_.get());
        next += values;
      }
    }
    return first;
  }

  DeviceLinear linear(const Linear& host) {
    return {stack({host.weight}), stack({host.bias}), host.weight.rows, host.weight.columns};
  }

  DeviceNorm norm(const Norm& host) {
    return {stack({host.gain}), stack({host.bias}), host.gain.columns, weights_.shape.norm_epsilon};
  }

  Stream stream_ = new_stream();
  DeviceArray<float> staging_ = device_array<float>(staged_values);
  Weights weights_;
};

class StreamLane : public Lane {
 public:
  StreamLane(const Weights& weights, Capacity capacity, Attend* attend)
      : weights_(weights), shape_(weights.shape), attend_(attend) {
    if (!weights.fused) products_.emplace(stream());
    static_assert(Products::row_multiple % fused_rows == 0);
    const size_t rows = Products::rounded(capacity.tokens);
    const size_t numbers = 2 * rows + capacity.texts + 1;
    const size_t results = static_cast<size_t>(capacity.texts) * shape_.hidden;
    host_numbers_ = pinned_array<int32_t>(numbers);
    numbers_ = device_array<int32_t>(numbers);
    hidden_ = device_array<Half>(rows * shape_.hidden);
    narrow_ = device_array<Half>(rows * shape_.hidden);
    wide_ = device_array<Half>(rows * std::max(3 * shape_.hidden, shape_.intermediate));
    vectors_ = device_array<float>(results);
    host_vectors_ = pinned_array<float>(results);
  }

  void run(const Batch& batch, float* vectors) override {
    const OnGpu scope{weights_.gpu};
    const int rows = batch.offsets.back();
    const attention::Packing packing = send(batch);
    embed(weights_.embeddings, numbers_.get(), numbers_.get() + rows, rows, hidden_.get(),
          stream());
    if (weights_.fused) {
      queue_fused_layers(packing, rows);
    } else {
      for (const DeviceLayer& layer : weights_.layers) queue_layer(layer, packing, rows);
    }
    pool(hidden_.get(), packing.query_offsets, batch.texts(), shape_, vectors_.get(), stream());

    const size_t results = static_cast<size_t>(batch.texts()) * shape_.hidden;
    check(cudaMemcpyAsync(host_vectors_.get(), vectors_.get(), results * sizeof(float),
                          cudaMemcpyDeviceToHost, stream()));
    check(cudaEventRecord(done_.get(), stream()));
    check(cudaEventSynchronize(done_.get()));
    std::copy_n(host_vectors_.get(), results, vectors);
  }

 private:
  cudaStream_t stream() const { return stream_.get(); }

  // Fills `numbers_` with the ids, then each token's place in its text, then the offsets.
  attention::Packing send(const Batch& batch) {
    int32_t* const places = std::ranges::copy(batch.ids, host_numbers_.get()).out;
    int longest = 0;
    for (int text = 0; text < batch.texts(); ++text) {
      std::iota(places + batch.offsets[text], places + batch.offsets[text + 1], 0);
      longest = std::max(longest, batch.offsets[text + 1] - batch.offsets[text]);
    }
    const int32_t* end = std::ranges::copy(batch.offsets, places + batch.ids.size()).out;
    check(cudaMemcpyAsync(numbers_.get(), host_numbers_.get(),
                          (end - host_numbers_.get()) * sizeof(int32_t), cudaMemcpyHostToDevice,
                          stream()));
    const int32_t* offsets = numbers_.get() + 2 * batch.ids.size();
    return {batch.texts(), offsets, offsets, longest, longest};
  }

  void queue_fused_layers(const attention::Packing& packing, int rows) {
    const Activations values{hidden_.get(), narrow_.get(), wide_.get()};
    for (size_t stage = 0; stage <= weights_.layers.size(); ++stage) {
      if (stage > 0) queue_attention(wide_.get(), packing, rows, narrow_.get());
      weights_.fused->queue_stage(stage, values, rows, stream());
    }
  }

  void queue_layer(const DeviceLayer& layer, const attention::Packing& packing, int rows) {
    Half* const hidden = hidden_.get();
    Half* const narrow = narrow_.get();
    Half* const wide = wide_.get();
    products_->multiply(hidden, rows, layer.query_key_value, wide);
    queue_attention(wide, packing, rows, narrow);
    products_->multiply(narrow, rows, layer.attention_out, wide);
    add_and_normalize(wide, layer.attention_norm, rows, hidden, stream());
    products_->multiply(hidden, rows, layer.up, wide);
    gelu(wide, static_cast<size_t>(rows) * shape_.intermediate, stream());
    products_->multiply(wide, rows, layer.down, narrow);
    add_and_normalize(narrow, layer.output_norm, rows, hidden, stream());
  }

  void queue_attention(const Half* query_key_value, const attention::Packing& packing, int64_t rows,
                       Half* out) const {
    constexpr auto dtype = attention::DType::float16;
    const int64_t hidden = shape_.hidden;
    const attention::Shape shape{1, rows, shape_.heads, hidden / shape_.heads};
    const auto third = [&](int index) {
      return attention::Tensor<const void>{query_key_value + index * hidden,
                                           dtype,
                                           shape,
                                           {rows * 3 * hidden, 3 * hidden, shape.dim}};
    };
    attend_({third(0), third(1), third(2), packing}, {{out, dtype, shape}}, {},
            {.cuda_device = weights_.gpu, .stream = stream()});
  }

  const Weights& weights_;
  const Architecture& shape_;
  Attend* attend_;
  Stream stream_ = new_stream();
  Event done_ = new_event();
  std::optional<Products> products_;  // Unless the layers are fused.
  PinnedArray<int32_t> host_numbers_;
  DeviceArray<int32_t> numbers_;
  DeviceArray<Half> hidden_, narrow_, wide_;  // A row for each token.
  DeviceArray<float> vectors_;
  PinnedArray<float> host_vectors_;
};

class UploadedModel : public DeviceModel {
 public:
  UploadedModel(const Model& model, bool fuses) : weights_(Uploader{}.upload(model, fuses)) {}

  std::unique_ptr<Lane> open_lane(Capacity capacity, Attend* attend) const override {
    const OnGpu scope{weights_.gpu};
    return std::make_unique<StreamLane>(weights_, capacity, attend);
  }

 private:
  Weights weights_;
};

std::unique_ptr<DeviceModel> upload(const Model& model, int gpu, bool is_hopper) {
  const Architecture& shape = model.shape;
  if (shape.hidden % width_multiple != 0 || shape.intermediate % width_multiple != 0 ||
      shape.hidden > max_hidden) {
    throw Error{Code::unsupported,
                concat("a GPU needs widths that are multiples of ", width_multiple,
                       " and a hidden size of at most ", max_hidden, ", but this model has ",
                       shape.hidden, " and ", shape.intermediate),
                "use the CPU"};
  }
  const bool fuses =
      is_hopper && shape.hidden == fused_hidden && shape.intermediate == fused_intermediate;
  if (!fuses) load_cublas();
  const OnGpu scope{gpu};
  return std::make_unique<UploadedModel>(model, fuses);
}

}  // namespace
}  // namespace octavo::encoder::cuda

const octavo::encoder::cuda::Module* octavo_encoder_cuda_module() {
  using namespace octavo::encoder::cuda;
  static constexpr Module module{module_version, load_cublas, upload};
  return &module;
}
