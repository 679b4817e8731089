#include "encoder/bert.h"

#include "base/error.h"

namespace octavo::encoder {

Model bind_bert(const Architecture& shape, int token_ids, const Safetensors& weights) {
  // Checkpoints with a task's head have the prefix, and the oldest say gamma and beta.
  const std::string root = weights.has("bert.embeddings.word_embeddings.weight") ? "bert." : "";
  const bool greek = weights.has(root + "embeddings.LayerNorm.gamma");
  const int hidden = shape.hidden;

  const auto linear = [&](const std::string& name, int outputs, int inputs) {
    return Linear{weights.matrix(name + ".weight", outputs, inputs),
                  weights.vector(name + ".bias", outputs)};
  };
  const auto norm = [&](const std::string& name) {
    return Norm{weights.vector(name + (greek ? ".LayerNorm.gamma" : ".LayerNorm.weight"), hidden),
                weights.vector(name + (greek ? ".LayerNorm.beta" : ".LayerNorm.bias"), hidden)};
  };
  const auto table = [&](const char* name, int least_rows) {
    return weights.table(concat(root, "embeddings.", name, "_embeddings.weight"), least_rows,
                         hidden);
  };

  Model model{.shape = shape,
              .words = table("word", token_ids),
              .positions = table("position", shape.max_tokens),
              .segments = table("token_type", 1),
              .embedding_norm = norm(root + "embeddings")};
  for (int index = 0; index < shape.layers; ++index) {
    const std::string layer = concat(root, "encoder.layer.", index, '.');
    model.layers.push_back({
        .query = linear(layer + "attention.self.query", hidden, hidden),
        .key = linear(layer + "attention.self.key", hidden, hidden),
        .value = linear(layer + "attention.self.value", hidden, hidden),
        .attention_out = linear(layer + "attention.output.dense", hidden, hidden),
        .attention_norm = norm(layer + "attention.output"),
        .up = linear(layer + "intermediate.dense", shape.intermediate, hidden),
        .down = linear(layer + "output.dense", hidden, shape.intermediate),
        .output_norm = norm(layer + "output"),
    });
  }
  return model;
}

}  // namespace octavo::encoder
