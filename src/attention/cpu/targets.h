// The instruction sets that SIMD kernels are compiled for, the encoder's too. Comes before any
// header of Highway's.
#pragma once

#include "attention/cpu/instruction_sets.h"

// The kernels keep arrays of vectors, which scalable ones do not allow; Arm's SVE machines run
// NEON.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)

// `function` as compiled for an InstructionSet. For the last pass over a file, under HWY_ONCE.
#define OCTAVO_KERNEL(set, function)                      \
  ((set).target == HWY_AVX3   ? HWY_CHOOSE_AVX3(function) \
   : (set).target == HWY_AVX2 ? HWY_CHOOSE_AVX2(function) \
   : (set).target == HWY_SSE4 ? HWY_CHOOSE_SSE4(function) \
   : (set).target == HWY_NEON ? HWY_CHOOSE_NEON(function) \
                              : &HWY_STATIC_DISPATCH(function))
