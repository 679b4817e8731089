#pragma once

#include "attention/cuda/runtime.h"
#include "attention/problem.h"

namespace octavo::attention::cuda {

// Fills problem.probabilities, for tests of dropout. Slow, and for 16-bit inputs only.
void write_probabilities(const Problem& problem, const Target& target);

}  // namespace octavo::attention::cuda
