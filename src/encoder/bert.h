#pragma once

#include "encoder/model.h"
#include "encoder/safetensors.h"

namespace octavo::encoder {

// Finds a BERT's tensors by the names that transformers gives them, and checks their shapes.
Model bind_bert(const Architecture& shape, int token_ids, const Safetensors& weights);

}  // namespace octavo::encoder
