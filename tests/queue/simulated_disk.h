// A folder in memory that fails where it is told to, and loses power as unkindly as POSIX allows.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>

#include "queue/storage.h"

namespace octavo::queue {

enum class Fault {
  crash,  // The step and all later ones fail.
  full,   // So do all later appends. Each writes a part of its bytes.
  once,   // One step fails. If it is a sync, its pages stay readable and never reach the disk.
};

class SimulatedDisk {
 public:
  std::unique_ptr<Storage> storage();

  // Every call that changes the disk is a step. They are counted from this call.
  void fail_at(int step, Fault fault);
  bool has_failed() const { return failed_; }
  void repair();

  // Of what was not synced, each name and each sector is kept, lost or garbled on its own.
  void lose_power(unsigned seed);

  std::map<std::string, std::string> files() const;
  void set_files(const std::map<std::string, std::string>& files);

  // Called outside the disk's lock. A sync covers only what was written before it began.
  std::function<void()> during_sync = [] {};
  std::function<void()> after_listing = [] {};

 private:
  struct Inode {
    std::string cached;
    std::string durable;
    size_t clean_bytes = 0;  // A sync writes only what follows.
  };
  using Names = std::map<std::string, std::shared_ptr<Inode>>;
  class File;
  class Folder;

  bool step_fails(bool is_append = false);
  void step();
  static std::string torn(const Inode& inode, std::mt19937& random);

  mutable std::mutex mutex_;
  Names names_;
  Names durable_names_;
  int steps_left_ = -1;
  Fault fault_ = Fault::once;
  bool failed_ = false;
};

}  // namespace octavo::queue
