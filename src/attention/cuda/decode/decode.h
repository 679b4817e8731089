// Attention for few queries over many keys, and what precedes any attention over a cache.
#pragma once

#include "attention/cuda/runtime.h"
#include "attention/problem.h"

namespace octavo::attention::cuda::decode {

// False if the queries are so many that a forward kernel is faster. Neither the lengths nor the
// cache's capacity have a say.
bool suits(const Problem& problem, const Target& target);

// For a call without a cache: true if it is a step of decoding in all but name.
bool suits_uncached(const Problem& problem);

// Appends, rotates and attends in one launch. Takes neither float8 nor dropout.
template <Backend Generation>
void attend(const Problem& problem, const Append& append, const Target& target);

// Appends and rotates only. Returns what is left for a forward kernel to do.
Problem prepare(const Problem& problem, const Append& append, const Target& target);

}  // namespace octavo::attention::cuda::decode
