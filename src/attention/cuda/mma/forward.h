#pragma once

#include "attention/cuda/runtime.h"
#include "attention/problem.h"

namespace octavo::attention::cuda::mma {

// Chooses a kernel of Ampere's or Turing's and queues it.
template <Backend Generation>
void forward(const Problem& problem, const Target& target);

}  // namespace octavo::attention::cuda::mma
