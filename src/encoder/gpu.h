// The host's side of the CUDA module.
#pragma once

#include <memory>
#include <string>

#include "encoder/backend.h"
#include "encoder/model.h"

namespace octavo::encoder {

// Whether this process can see an NVIDIA GPU, usable or not.
bool has_gpu();

// Why this machine's GPU cannot run the default model. Empty when it can, or there is none.
std::string gpu_problem();

// Throws unless the model runs on the GPU.
std::unique_ptr<Backend> gpu_backend(const Model& model, int gpu);

}  // namespace octavo::encoder
