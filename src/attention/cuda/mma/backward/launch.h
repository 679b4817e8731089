#pragma once

#include "attention/cuda/runtime.h"
#include "attention/problem.h"

namespace octavo::attention::cuda::mma::backward {

// Queues the kernels that compute the gradients. Exists for Backend::ampere and Backend::turing.
template <Backend Generation>
void launch(const BackwardProblem& problem, const Target& target);

}  // namespace octavo::attention::cuda::mma::backward
