// Turns a caller's arguments into a Problem, or into an error that names the one at fault. Errors
// give the argument's name in C++ and, in brackets, in Python.
#pragma once

#include "attention/problem.h"

namespace octavo::attention {

// Throws invalid_argument.
[[noreturn]] void refuse(const std::string& cause, const std::string& remedy);

// Reads no tensor, so it serves every device. The output may turn out to have no elements.
Problem validate(const Inputs& inputs, const Outputs& outputs, const Options& options);

// Checks the contents of the offsets and key ranges, which are in the CPU's memory.
void validate_sequences(const Problem& problem);

// Checks that a GPU can address the tensors.
void validate_alignment(const Problem& problem);

}  // namespace octavo::attention
