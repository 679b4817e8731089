#pragma once

#include "attention/cuda/runtime.h"
#include "attention/problem.h"

namespace octavo::attention::cuda::hopper {

// Chooses a kernel and queues it.
void forward(const Problem& problem, const Target& target);

}  // namespace octavo::attention::cuda::hopper
