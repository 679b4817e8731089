// The SIMD kernel, for the best instruction set that the processor has.
#pragma once

#include "attention/problem.h"

namespace octavo::attention {

// Writes the rows that belong to a sequence. The result does not depend on `threads`.
void cpu_forward(const Problem& problem, int threads);

const char* cpu_instruction_set();

}  // namespace octavo::attention
