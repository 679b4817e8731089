#include "queue/storage.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <map>
#include <optional>
#include <thread>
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

class DiskStorage final : public Storage {
 public:
  explicit DiskStorage(fs::path folder) : folder_(std::move(folder)) {
    if (folder_.empty()) throw Error{Code::invalid_argument, "the folder's name is empty"};
  }

  const fs::path& folder() const override { return folder_; }

  void claim() override {
    make_durable_folders(folder_);
    File lock{folder_ / "lock", File::Mode::append};
    // A killed writer holds the lock until its memory is freed: 70 ms where it used a GPU.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{1};
    while (!lock.try_lock()) {
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
      if (std::chrono::steady_clock::now() < deadline) continue;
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

  bool create_new(const std::string& name) override {
    const fs::path path = folder_ / name;
    const Descriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    if (!file && errno != EEXIST) throw system_error("create", path, errno);
    return static_cast<bool>(file);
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

class MemoryFile final : public StoredFile {
 public:
  explicit MemoryFile(std::shared_ptr<std::string> bytes) : bytes_(std::move(bytes)) {}

  uint64_t size_bytes() override { return bytes_->size(); }
  std::string read(uint64_t offset_bytes, size_t size_bytes) override {
    return bytes_->substr(std::min(offset_bytes, bytes_->size()), size_bytes);
  }
  void append(std::string_view bytes) override { *bytes_ += bytes; }
  void truncate(uint64_t size_bytes) override { bytes_->resize(size_bytes); }
  void sync() override {}

 private:
  std::shared_ptr<std::string> bytes_;
};

class MemoryStorage final : public Storage {
 public:
  const fs::path& folder() const override { return name_; }
  void claim() override {}

  std::vector<std::string> list() override {
    std::vector<std::string> names;
    names.reserve(files_.size());
    for (const auto& [name, bytes] : files_) names.push_back(name);
    return names;
  }

  bool create_new(const std::string& name) override {
    return files_.try_emplace(name, std::make_shared<std::string>()).second;
  }

  std::unique_ptr<StoredFile> open(const std::string& name, Access /*access*/) override {
    create_new(name);
    return std::make_unique<MemoryFile>(files_.at(name));
  }

  void remove(const std::string& name) override { files_.erase(name); }
  void sync_names() override {}

 private:
  fs::path name_ = "the transient queue";
  std::map<std::string, std::shared_ptr<std::string>> files_;
};

std::string claim_name(uint32_t epoch) { return concat(epoch, ".claim"); }

// Enough that a listing which races with new claims still meets one above its reader's own.
constexpr uint32_t kept_claims = 16;

}  // namespace

void make_durable_folders(const fs::path& folder) {
  std::error_code ignored;
  if (folder.empty() || fs::is_directory(folder, ignored)) return;
  make_durable_folders(folder.parent_path());
  make_folders(folder);
  sync_folder(folder / "..");
}

uint32_t newest_epoch(Storage& storage) {
  uint32_t newest = 0;
  for (const std::string& name : storage.list()) {
    uint32_t epoch = 0;
    std::from_chars(name.data(), name.data() + name.size(), epoch);
    if (name == claim_name(epoch)) newest = std::max(newest, epoch);
  }
  return newest;
}

uint32_t claim_epoch(Storage& storage) {
  uint32_t epoch = newest_epoch(storage) + 1;
  while (!storage.create_new(claim_name(epoch))) ++epoch;
  storage.sync_names();
  if (epoch > kept_claims) storage.remove(claim_name(epoch - kept_claims));
  return epoch;
}

std::unique_ptr<Storage> memory_storage() { return std::make_unique<MemoryStorage>(); }

std::unique_ptr<Storage> disk_storage(fs::path folder) {
  return std::make_unique<DiskStorage>(std::move(folder));
}

}  // namespace octavo::queue
