// For a source that is compiled once for each generation of GPU that runs it.
//
// All its objects are linked into one module, so whatever depends on the generation must differ in
// name or be local: its entry point is a template over a Backend, instantiated for `generation`
// alone, and its kernels are templates over a type in an unnamed namespace.
#pragma once

#include "octavo/attention.h"

namespace octavo::attention::cuda {

constexpr Backend generation = Backend::OCTAVO_GENERATION;
constexpr bool is_turing = generation == Backend::turing;

// What serves the calls that are not in float16. Turing gets none, so it builds no second kernel.
constexpr DType other_dtype = is_turing ? DType::float16 : DType::bfloat16;

// The most that a block can have on every GPU of the generation, static variables included.
constexpr int most_shared_bytes = (generation == Backend::hopper ? 227
                                   : is_turing                   ? 64
                                                                 : 99) *
                                  1024;

}  // namespace octavo::attention::cuda
