// What runs a model: the CPU or a GPU.
#pragma once

#include <span>
#include <stop_token>
#include <string>

#include "encoder/tokenizer.h"

namespace octavo::encoder {

struct Job {
  const Tokenizer& tokenizer;
  std::span<const std::string> texts;
  float* vectors;  // A row for each text. The CPU finds zeros there.
  int threads;
  std::stop_token stop;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // May be called from several threads at once.
  virtual void encode(const Job& job) const = 0;
};

}  // namespace octavo::encoder
