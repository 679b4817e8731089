#include "queue/simulated_disk.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/error.h"

namespace octavo::queue {

class SimulatedDisk::File final : public StoredFile {
 public:
  File(SimulatedDisk& disk, std::shared_ptr<Inode> inode) : disk_(disk), inode_(std::move(inode)) {}

  uint64_t size_bytes() override {
    const std::scoped_lock lock{disk_.mutex_};
    return inode_->cached.size();
  }

  std::string read(uint64_t offset_bytes, size_t size_bytes) override {
    const std::scoped_lock lock{disk_.mutex_};
    return inode_->cached.substr(std::min(offset_bytes, inode_->cached.size()), size_bytes);
  }

  void append(std::string_view bytes) override {
    const std::scoped_lock lock{disk_.mutex_};
    const bool fails = disk_.step_fails(/*is_append=*/true);
    inode_->cached += bytes.substr(0, fails ? bytes.size() * 2 / 3 : bytes.size());
    if (fails) throw system_error("write", "disk", disk_.fault_ == Fault::full ? ENOSPC : EIO);
  }

  void truncate(uint64_t size_bytes) override {
    const std::scoped_lock lock{disk_.mutex_};
    disk_.step();
    inode_->cached.resize(size_bytes);
    inode_->clean_bytes = std::min(inode_->clean_bytes, size_bytes);
  }

  void sync() override {
    const size_t size = size_bytes();
    disk_.during_sync();
    const std::scoped_lock lock{disk_.mutex_};
    const size_t clean = inode_->clean_bytes;
    if (disk_.step_fails()) {
      if (disk_.fault_ == Fault::once) inode_->clean_bytes = size;
      throw system_error("sync", "disk", disk_.fault_ == Fault::full ? ENOSPC : EIO);
    }
    inode_->durable.resize(clean);
    inode_->durable += inode_->cached.substr(clean, size - clean);
    inode_->clean_bytes = size;
  }

 private:
  SimulatedDisk& disk_;
  std::shared_ptr<Inode> inode_;
};

class SimulatedDisk::Folder final : public Storage {
 public:
  explicit Folder(SimulatedDisk& disk) : disk_(disk) {}

  const std::filesystem::path& folder() const override { return path_; }
  void claim() override {}

  std::vector<std::string> list() override {
    std::vector<std::string> names;
    for (const auto& [name, bytes] : disk_.files()) names.push_back(name);
    disk_.after_listing();
    return names;
  }

  bool create_new(const std::string& name) override {
    const std::scoped_lock lock{disk_.mutex_};
    disk_.step();
    return disk_.names_.try_emplace(name, std::make_shared<Inode>()).second;
  }

  std::unique_ptr<StoredFile> open(const std::string& name, Access access) override {
    const std::scoped_lock lock{disk_.mutex_};
    if (!disk_.names_.contains(name)) {
      if (access == Access::read) throw system_error("read", name, ENOENT);
      disk_.step();
      disk_.names_[name] = std::make_shared<Inode>();
    }
    return std::make_unique<File>(disk_, disk_.names_[name]);
  }

  void remove(const std::string& name) override {
    const std::scoped_lock lock{disk_.mutex_};
    disk_.step();
    disk_.names_.erase(name);
  }

  void sync_names() override {
    const std::scoped_lock lock{disk_.mutex_};
    disk_.step();
    disk_.durable_names_ = disk_.names_;
  }

 private:
  SimulatedDisk& disk_;
  std::filesystem::path path_ = "disk";
};

std::unique_ptr<Storage> SimulatedDisk::storage() { return std::make_unique<Folder>(*this); }

void SimulatedDisk::fail_at(int step, Fault fault) {
  steps_left_ = step;
  fault_ = fault;
  failed_ = false;
}

void SimulatedDisk::repair() { fail_at(-1, Fault::once); }

bool SimulatedDisk::step_fails(bool is_append) {
  if (failed_) return fault_ == Fault::crash || (fault_ == Fault::full && is_append);
  failed_ = steps_left_-- == 0;
  return failed_;
}

void SimulatedDisk::step() {
  if (step_fails()) throw system_error("change", "disk", fault_ == Fault::full ? ENOSPC : EIO);
}

void SimulatedDisk::lose_power(unsigned seed) {
  std::mt19937 random{seed};
  Names candidates = names_;
  candidates.insert(durable_names_.begin(), durable_names_.end());
  std::map<std::string, std::string> survivors;
  for (const auto& [name, inode] : candidates) {
    const Names& names = random() % 2 == 0 ? names_ : durable_names_;
    if (names.contains(name)) survivors[name] = torn(*names.at(name), random);
  }
  set_files(survivors);
  repair();
}

std::string SimulatedDisk::torn(const Inode& inode, std::mt19937& random) {
  constexpr size_t sector_bytes = 16;
  if (random() % 4 == 0) return inode.durable;
  const size_t dirty_bytes = inode.cached.size() - inode.clean_bytes;
  const size_t kept_bytes = random() % 2 == 0 ? dirty_bytes : random() % (dirty_bytes + 1);
  std::string dirty = inode.cached.substr(inode.clean_bytes, kept_bytes);
  for (size_t at = 0; at < dirty.size(); at += sector_bytes) {
    if (random() % 4 != 0) continue;
    const auto filler = static_cast<char>(random() % 2 == 0 ? 0 : random());
    std::fill_n(dirty.data() + at, std::min(sector_bytes, dirty.size() - at), filler);
  }
  std::string bytes = inode.durable;
  bytes.resize(inode.clean_bytes);
  return bytes + dirty;
}

std::map<std::string, std::string> SimulatedDisk::files() const {
  const std::scoped_lock lock{mutex_};
  std::map<std::string, std::string> files;
  for (const auto& [name, inode] : names_) files[name] = inode->cached;
  return files;
}

void SimulatedDisk::set_files(const std::map<std::string, std::string>& files) {
  names_.clear();
  for (const auto& [name, bytes] : files) {
    names_[name] = std::make_shared<Inode>(Inode{bytes, bytes, bytes.size()});
  }
  durable_names_ = names_;
}

}  // namespace octavo::queue
