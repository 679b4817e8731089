// A file gets its name only once it is whole and synced, and nothing is started until every file
// has its name. So a start may be killed at any point, and the next one carries on; it likewise
// brings back what a cleaner of old files has taken.
#include "launcher/cache.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"

namespace octavo::launcher {
namespace {

// Empty unless the variable holds an absolute path.
fs::path folder_in(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && value[0] == '/' ? value : "";
}

std::vector<fs::path> caches() {
  std::vector<fs::path> folders;
  if (const fs::path chosen = folder_in("XDG_CACHE_HOME"); !chosen.empty()) {
    folders.push_back(chosen / "octavo");
  } else if (const fs::path home = folder_in("HOME"); !home.empty()) {
    folders.push_back(home / ".cache/octavo");
  }
  const fs::path temporary = folder_in("TMPDIR");
  folders.push_back((temporary.empty() ? "/tmp" : temporary) / concat("octavo-", ::geteuid()));
  return folders;
}

// Whoever can write in a cache, or put another in its place, chooses the code that is run.
// Empty if nobody else can.
std::string objection_to(const fs::path& cache) {
  struct stat status{};
  for (fs::path above = cache.parent_path(); above.has_relative_path();
       above = above.parent_path()) {
    if (::stat(above.c_str(), &status) != 0) continue;
    if (status.st_uid == ::geteuid() || status.st_uid == 0) break;
    return concat(above, " belongs to another user");
  }
  if (::lstat(cache.c_str(), &status) != 0) return {};
  if (status.st_uid != ::geteuid()) return concat(cache, " belongs to another user");
  if (::stat(cache.c_str(), &status) == 0 && (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return concat("other users may write in ", cache);
  }
  struct statvfs volume{};
  if (::statvfs(cache.c_str(), &volume) == 0 && (volume.f_flag & ST_NOEXEC) != 0) {
    return concat(cache, " is mounted noexec");
  }
  return {};
}

bool holds(const fs::path& folder, const CarriedFile& file) {
  std::error_code absent;
  return fs::file_size(folder / file.path, absent) == file.size_bytes;
}

void write_file(const CarriedFile& file, const fs::path& draft_path, const fs::path& path) {
  make_folders(path.parent_path());
  File draft{draft_path, File::Mode::replace};
  draft.write(contents_of(file));
  if (::fchmod(draft.descriptor(), S_IRWXU) != 0) throw system_error("write", path, errno);
  draft.sync();
  draft = File{draft_path, File::Mode::read};  // What is open for writing cannot be run.
  if (std::rename(draft_path.c_str(), path.c_str()) != 0) throw system_error("write", path, errno);
}

void unpack(const Payload& payload, const fs::path& cache) {
  const auto require_private = [&] {
    const std::string objection = objection_to(cache);
    if (!objection.empty()) throw Error{Code::io, objection};
  };
  require_private();
  make_folders(cache);
  require_private();  // Somebody else may have made it in between.

  File lock{cache / "lock", File::Mode::append};
  lock.lock();
  const fs::path folder = cache / payload.key;
  std::vector<fs::path> written{cache / "draft"};
  try {
    for (const CarriedFile& file : payload.files) {
      if (holds(folder, file)) continue;
      write_file(file, written.front(), folder / file.path);
      written.push_back(folder / file.path);
    }
  } catch (const Error&) {
    for (const fs::path& path : written) ::unlink(path.c_str());  // The disk may be full.
    throw;
  }
}

}  // namespace

fs::path unpacked(const Payload& payload) {
  const std::vector<fs::path> choices = caches();
  for (const fs::path& cache : choices) {
    const fs::path folder = cache / payload.key;
    const auto is_there = [&](const CarriedFile& file) { return holds(folder, file); };
    if (std::ranges::all_of(payload.files, is_there) && objection_to(cache).empty()) return folder;
  }

  std::string causes;
  for (const fs::path& cache : choices) {
    try {
      unpack(payload, cache);
      if (!causes.empty()) warn(concat("unpacked into ", cache, ", because ", causes));
      return cache / payload.key;
    } catch (const Error& error) {
      if (error.code() == Code::damaged) throw;
      causes += concat(causes.empty() ? "" : ", and ", error.cause());
    }
  }
  uint64_t size_bytes = 0;
  for (const CarriedFile& file : payload.files) size_bytes += file.size_bytes;
  throw Error{Code::io, concat("there is nowhere to unpack this program: ", causes),
              concat("set XDG_CACHE_HOME to a folder of yours with ", size_bytes / 1'000'000 + 1,
                     " MB free")};
}

}  // namespace octavo::launcher
