// The SIMD kernels, for the best instruction set that the processor has. They write the rows that
// belong to a sequence, and no result depends on `threads`.
#pragma once

#include "attention/problem.h"

namespace octavo::attention {

void cpu_forward(const Problem& problem, int threads);

// What cpu_forward calls for a few queries.
void cpu_decode(const Problem& problem, int threads);

// Leaves the sinks' gradient to the caller.
void cpu_backward(const BackwardProblem& problem, int threads);

}  // namespace octavo::attention
