#include "attention/cpu/instruction_sets.h"

#include "attention/cpu/targets.h"
// Must follow targets.h.
#include <hwy/targets.h>
#include <strings.h>

#include <atomic>
#include <cstdlib>
#include <vector>

#include "base/error.h"
#include "base/processor.h"

namespace octavo::attention {
namespace {

std::atomic<const InstructionSet*> forced_set;

std::vector<InstructionSet> find_instruction_sets() {
  const ProcessorUnits units = processor_units();
  std::vector<InstructionSet> sets;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (target <= HWY_AVX3) {
      if (units.amx && units.avx512_vnni) sets.push_back({"AMX", target, true, true});
      if (units.avx512_vnni) sets.push_back({"AVX-512-VNNI", target, true});
      sets.push_back({"AVX-512", target});
    } else if (target == HWY_AVX2) {
      if (units.avx_vnni) sets.push_back({"AVX-VNNI", target, true});
      sets.push_back({"AVX2", target});
    } else {
      sets.push_back({target >= HWY_EMU128 ? "portable" : hwy::TargetName(target), target});
    }
  }
  return sets;
}

const InstructionSet& set_from_environment() {
  const char* const wanted = std::getenv("OCTAVO_INSTRUCTION_SET");
  if (wanted == nullptr || *wanted == '\0') return instruction_sets().front();
  std::string names;
  for (const InstructionSet& set : instruction_sets()) {
    if (strcasecmp(std::string{set.name}.c_str(), wanted) == 0) return set;
    names += concat(names.empty() ? "" : ", ", set.name);
  }
  throw Error{Code::unsupported,
              concat("OCTAVO_INSTRUCTION_SET is '", wanted, "', which does not run here"),
              concat("unset it, or give one of ", names)};
}

}  // namespace

std::span<const InstructionSet> instruction_sets() {
  static const std::vector<InstructionSet> sets = find_instruction_sets();
  return sets;
}

const InstructionSet& instruction_set() {
  if (const InstructionSet* set = forced_set) return *set;
  static const InstructionSet& chosen = set_from_environment();
  return chosen;
}

ForcedInstructionSet::ForcedInstructionSet(const InstructionSet& set) { forced_set = &set; }
ForcedInstructionSet::~ForcedInstructionSet() { forced_set = nullptr; }

}  // namespace octavo::attention
