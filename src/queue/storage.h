// What the log asks of a folder. Tests supply one that fails and loses power.
// Every failure is an Error; a call that failed may have done part of its work.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace octavo::queue {

// Stays readable after its name is removed. sync() may run beside the other calls.
class StoredFile {
 public:
  virtual ~StoredFile() = default;
  virtual uint64_t size_bytes() = 0;
  virtual std::string read(uint64_t offset_bytes, size_t size_bytes) = 0;  // Fewer at the end.
  virtual void append(std::string_view bytes) = 0;
  virtual void truncate(uint64_t size_bytes) = 0;
  virtual void sync() = 0;  // The contents survive a power loss.
};

enum class Access { read, write };

class Storage {
 public:
  virtual ~Storage() = default;
  virtual const std::filesystem::path& folder() const = 0;

  // Makes this object the folder's one writer for as long as it lives, or throws Code::busy.
  virtual void claim() = 0;

  virtual std::vector<std::string> list() = 0;

  // Makes an empty file. False if the name is taken: of all who try, on any machine, one succeeds.
  virtual bool create_new(const std::string& name) = 0;

  // A missing file is created for writing, and is Code::not_found for reading.
  virtual std::unique_ptr<StoredFile> open(const std::string& name, Access access) = 0;
  virtual void remove(const std::string& name) = 0;
  virtual void sync_names() = 0;  // Creations and removals survive a power loss.
};

// Synced files are worth nothing in a folder whose own name a power loss can take.
void make_durable_folders(const std::filesystem::path& folder);

// A real folder. claim() creates it where it is missing.
std::unique_ptr<Storage> disk_storage(std::filesystem::path folder);

// Files that go with this object.
std::unique_ptr<Storage> memory_storage();

// Epochs order the writers of a folder that several machines share, where locks cannot be trusted.
// A writer's epoch is the newest until another claims one.
uint32_t claim_epoch(Storage& storage);
uint32_t newest_epoch(Storage& storage);  // 0 before the first claim.

}  // namespace octavo::queue
