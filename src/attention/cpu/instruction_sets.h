// Which instructions the SIMD kernels use, the encoder's too.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace octavo::attention {

struct InstructionSet {
  std::string_view name;
  int64_t target = 0;  // Highway's.
  bool vnni = false;
  bool amx = false;
};

// Those that run here, fastest first.
std::span<const InstructionSet> instruction_sets();

// The fastest, or the one that $OCTAVO_INSTRUCTION_SET names. Throws if that does not run here.
const InstructionSet& instruction_set();

// For tests: until it goes, instruction_set() is `set` in every thread.
class ForcedInstructionSet {
 public:
  explicit ForcedInstructionSet(const InstructionSet& set);
  ForcedInstructionSet(const ForcedInstructionSet&) = delete;
  ForcedInstructionSet& operator=(const ForcedInstructionSet&) = delete;
  ~ForcedInstructionSet();
};

}  // namespace octavo::attention
