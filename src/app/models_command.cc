#include "app/commands.h"
#include "app/output.h"
#include "base/error.h"
#include "encoder/pull.h"

namespace octavo::app {

int run(const PullCommand& command, const std::stop_token& stop) {
  const CachedModel model = encoder::pull_model(command.model, show_downloads(), stop);
  print(printable(
            concat(model.name, ", revision ", model.revision, ", is in ", model_cache_folder())) +
        '\n');
  return exit_ok;
}

}  // namespace octavo::app
