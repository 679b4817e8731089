#pragma once

#include <memory>

#include "encoder/backend.h"
#include "encoder/model.h"
#include "octavo/encoder.h"

namespace octavo::encoder {

// Packs the weights on `threads` threads. `model` must outlive the result.
std::unique_ptr<Backend> cpu_backend(const Model& model, Precision precision, int threads);

}  // namespace octavo::encoder
