#include "app/commands.h"
#include "app/output.h"
#include "attention/cpu/instruction_sets.h"
#include "base/error.h"
#include "base/library.h"
#include "base/model_store.h"
#include "base/threads.h"
#include "encoder/pull.h"
#include "octavo/attention.h"
#include "parse/vision/runtime.h"

namespace octavo::app {
namespace {

std::string backends_text(const std::vector<attention::Backend>& backends) {
  std::string names;
  for (const attention::Backend backend : backends) {
    names += concat(names.empty() ? "" : ", ", to_string(backend));
  }
  return concat("attention back ends: ", names.empty() ? "none" : names);
}

std::string instruction_sets_text() {
  std::string names;
  for (const attention::InstructionSet& set : attention::instruction_sets()) {
    names += concat(names.empty() ? "" : ", ", set.name);
  }
  return concat("instruction sets: ", names);
}

void print_hardware() {
  const attention::Hardware hardware = attention::hardware();
  print(field("CPU", concat(counted(thread_budget(), "processor"), ", ", hardware.instruction_set,
                            "; ", backends_text(hardware.backends))));
  print(field("", instruction_sets_text()));
  for (const attention::Gpu& gpu : hardware.gpus) {
    print(field("GPU", concat(gpu.name, ", compute capability ", gpu.compute_capability / 10, ".",
                              gpu.compute_capability % 10, "; ", backends_text(gpu.backends))));
  }
  const std::string problem =
      hardware.gpu_problem.empty() ? encoder::gpu_problem() : hardware.gpu_problem;
  if (!problem.empty()) {
    print(field("GPU", concat("not usable: ", problem)));
  } else if (hardware.gpus.empty()) {
    print(field("GPU", "none"));
  }
}

void print_vision() {
  try {
    print(field("vision", vision::ort::description()));
  } catch (const Error& error) {
    print(field("vision", concat("not usable: ", error.what())));
  }
}

void print_models() {
  print(field("model cache", model_cache_folder().native()));
  const std::vector<CachedModel> models = cached_models();
  if (models.empty()) print(field("models", "none"));
  for (const CachedModel& model : models) {
    print(field(&model == models.data() ? "models" : "", to_string(model)));
  }
}

}  // namespace

int run(const InfoCommand& /*command*/, const std::stop_token& /*stop*/) {
  print(field("octavo", OCTAVO_VERSION));
  print(field("folder", runtime_folder().native()));
  print_hardware();
  print_vision();
  print_models();
  return exit_ok;
}

}  // namespace octavo::app
