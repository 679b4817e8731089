#include "queue/storage.h"

#include <unistd.h>

#include <cerrno>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/files.h"

namespace octavo::queue {
namespace {

class DiskFile final : public StoredFile {
 public:
  DiskFile(const fs::path& path, Access access)
      : file_(path, access == Access::read ? File::Mode::read : File::Mode::append) {}

  uint64_t size_bytes() override { return file_.size_bytes(); }

  std::string read(uint64_t offset_bytes, size_t size_bytes) override {
    std::string bytes(size_bytes, '\0');
    size_t filled = 0;
    while (filled < size_bytes) {
      const ssize_t got = ::pread(file_.descriptor(), bytes.data() + filled, size_bytes - filled,
                                  static_cast<off_t>(offset_bytes + filled));
      if (got == 0) break;
      if (got < 0 && errno != EINTR) throw system_error("read", file_.path(), errno);
      if (got > 0) filled += got;
    }
    bytes.resize(filled);
    return bytes;
  }

  void append(std::string_view bytes) override { file_.write(bytes); }
  void truncate(uint64_t size_bytes) override { file_.truncate(size_bytes); }
  void sync() override { file_.sync(); }

 private:
  File file_;
};

// Synced files are worth nothing in a folder whose own name a power loss can take.
void make_durable_folders(const fs::path& folder) {
  std::error_code ignored;
  if (folder.empty() || fs::is_directory(folder, ignored)) return;
  make_durable_folders(folder.parent_path());
  make_folders(folder);
  sync_folder(folder / "..");
}

class DiskStorage final : public Storage {
 public:
  explicit DiskStorage(fs::path folder) : folder_(std::move(folder)) {
    if (folder_.empty()) throw Error{Code::invalid_argument, "the folder's name is empty"};
  }

  const fs::path& folder() const override { return folder_; }

  void claim() override {
    make_durable_folders(folder_);
    File lock{folder_ / "lock", File::Mode::append};
    if (!lock.try_lock()) {
      throw Error{Code::busy, concat(folder_, " is in use by another writer"),
                  "wait for it to finish, or use another folder"};
    }
    lock_ = std::move(lock);
  }

  std::vector<std::string> list() override {
    std::vector<std::string> names;
    std::error_code failure;
    for (fs::directory_iterator entry{folder_, failure}; !failure && entry != fs::end(entry);
         entry.increment(failure)) {
      names.push_back(entry->path().filename());
    }
    if (failure) throw system_error("read the folder", folder_, failure.value());
    return names;
  }

  std::unique_ptr<StoredFile> open(const std::string& name, Access access) override {
    return std::make_unique<DiskFile>(folder_ / name, access);
  }

  void remove(const std::string& name) override {
    std::error_code failure;
    fs::remove(folder_ / name, failure);
    if (failure) throw system_error("remove", folder_ / name, failure.value());
  }

  void sync_names() override { sync_folder(folder_); }

 private:
  fs::path folder_;
  std::optional<File> lock_;
};

}  // namespace

std::unique_ptr<Storage> disk_storage(fs::path folder) {
  return std::make_unique<DiskStorage>(std::move(folder));
}

}  // namespace octavo::queue
