// What a sentence-transformers model says of itself in its JSON files.
#pragma once

#include "base/model_store.h"
#include "encoder/model.h"
#include "encoder/tokenizer.h"

namespace octavo::encoder {

struct Description {
  Architecture shape;
  TokenizerSpec tokenizer;
  int token_ids = 0;  // One more than the highest.
  fs::path weights;
};

// Refuses by name whatever would give other vectors than sentence-transformers gives, and does so
// before it asks for the weights.
Description describe(ModelFiles& files);

}  // namespace octavo::encoder
