#include "base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/error.h"

namespace octavo {
namespace {

// Repeats a system call that a signal interrupted, and throws if it failed.
template <class Call>
auto checked(std::string_view action, const fs::path& path, Call call) {
  while (true) {
    const auto result = call();
    if (result >= 0) return result;
    if (errno != EINTR) throw system_error(action, path, errno);
  }
}

int open_flags(File::Mode mode) {
  if (mode == File::Mode::read) return O_RDONLY;
  return O_RDWR | O_CREAT | (mode == File::Mode::append ? O_APPEND : O_TRUNC);
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

File::File(fs::path path, Mode mode)
    : path_(std::move(path)),
      descriptor_(checked(mode == Mode::read ? "read" : "write", path_, [&] {
        return ::open(path_.c_str(), open_flags(mode) | O_CLOEXEC, 0666);
      })) {}

size_t File::read(char* buffer, size_t size_bytes) {
  size_t filled = 0;
  while (filled < size_bytes) {
    const ssize_t got = checked(
        "read", path_, [&] { return ::read(descriptor(), buffer + filled, size_bytes - filled); });
    if (got == 0) break;
    filled += got;
  }
  return filled;
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    bytes.remove_prefix(
        checked("write", path_, [&] { return ::write(descriptor(), bytes.data(), bytes.size()); }));
  }
}

void File::truncate(uint64_t size_bytes) {
  checked("truncate", path_,
          [&] { return ::ftruncate(descriptor(), static_cast<off_t>(size_bytes)); });
}

void File::sync() {
  checked("sync", path_, [&] { return ::fdatasync(descriptor()); });
}

uint64_t File::size_bytes() const {
  struct stat status{};
  checked("read", path_, [&] { return ::fstat(descriptor(), &status); });
  return status.st_size;
}

bool File::try_lock() {
  if (::flock(descriptor(), LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  throw system_error("lock", path_, errno);
}

void File::lock() {
  checked("lock", path_, [&] { return ::flock(descriptor(), LOCK_EX); });
}

MappedFile::MappedFile(const fs::path& path) : MappedFile(File{path, File::Mode::read}) {}

MappedFile::MappedFile(const File& file) {
  const uint64_t size_bytes = file.size_bytes();
  if (size_bytes == 0) return;
  void* start = ::mmap(nullptr, size_bytes, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (start == MAP_FAILED) throw system_error("map", file.path(), errno);
  bytes_ = {static_cast<const char*>(start), size_bytes};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::string read_file(const fs::path& path) {
  File file{path, File::Mode::read};
  std::string bytes(file.size_bytes() + 1, '\0');
  size_t filled = 0;
  while ((filled += file.read(bytes.data() + filled, bytes.size() - filled)) == bytes.size()) {
    bytes.resize(2 * bytes.size() + 4096);
  }
  bytes.resize(filled);
  return bytes;
}

void replace_file(const fs::path& path, std::string_view bytes) {
  File draft{concat(path, ".tmp"), File::Mode::replace};
  draft.write(bytes);
  draft.sync();
  checked("replace", path, [&] { return std::rename(draft.path().c_str(), path.c_str()); });
  sync_folder(path.has_parent_path() ? path.parent_path() : ".");
}

void sync_folder(const fs::path& folder) {
  const File handle{folder, File::Mode::read};
  checked("sync", folder, [&] { return ::fsync(handle.descriptor()); });
}

void make_folders(const fs::path& folder) {
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure) throw system_error("create the folder", folder, failure.value());
}

}  // namespace octavo
