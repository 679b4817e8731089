#include "app/output.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <random>

#include "base/error.h"

namespace octavo::app {

void print(std::string_view text) {
  progress_bar().clear();
  if (std::fwrite(text.data(), 1, text.size(), stdout) < text.size() || std::fflush(stdout) != 0) {
    throw system_error("write", "to standard output", errno);
  }
}

void write_whole(const fs::path& path, const std::function<void(File&)>& fill) {
  if (path.has_parent_path()) make_folders(path.parent_path());
  std::error_code failure;
  const fs::file_status status = fs::symlink_status(path, failure);
  if (fs::exists(status) && !fs::is_regular_file(status)) {  // A link or a device must stay one.
    File file{path, File::Mode::replace};
    return fill(file);
  }
  File draft{path.parent_path() / fmt::format(".octavo-{:08x}", std::random_device{}()),
             File::Mode::replace};
  try {
    fill(draft);
    fs::rename(draft.path(), path, failure);
    if (failure) throw system_error("write", path, failure.value());
  } catch (...) {
    fs::remove(draft.path(), failure);
    throw;
  }
}

ProgressBar& progress_bar() {
  static ProgressBar bar;
  return bar;
}

DownloadProgress show_downloads() {
  return [](std::string_view file, uint64_t done, uint64_t total) {
    progress_bar().show_download(file, done, total);
  };
}

void complain(std::string_view message) { progress_bar().print(concat("octavo: ", message)); }

std::string field(std::string_view name, std::string_view value) {
  return fmt::format("{:<14}{}\n", name, printable(value));
}

}  // namespace octavo::app
