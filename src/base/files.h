// Files and folders. Every failure is an Error that names the path.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace octavo {

namespace fs = std::filesystem;

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// An open file. Child programs do not inherit it.
class File {
 public:
  enum class Mode {
    read,
    replace,  // Created, or emptied.
    append,   // Created, or continued at its end.
  };
  File(fs::path path, Mode mode);
  File(fs::path path, Descriptor open) : path_(std::move(path)), descriptor_(std::move(open)) {}

  // Fills `buffer` unless the file ends first, and returns the bytes read.
  size_t read(char* buffer, size_t size_bytes);
  void write(std::string_view bytes);
  void truncate(uint64_t size_bytes);
  void sync();  // The contents survive a power loss; see sync_folder for the name.
  uint64_t size_bytes() const;

  // Takes the file's exclusive lock, which ends with this object or its process. One machine only.
  [[nodiscard]] bool try_lock();
  void lock();

  const fs::path& path() const { return path_; }
  int descriptor() const { return descriptor_.get(); }

 private:
  fs::path path_;
  Descriptor descriptor_;
};

// A whole file, mapped for reading.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  explicit MappedFile(const File& file);
  MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  MappedFile& operator=(MappedFile other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

// False too where the answer cannot be had; using the path then fails with the cause.
bool is_present(const fs::path& path);

// Reads to the end, so it also serves pipes.
std::string read_file(const fs::path& path);

// Readers, and a restart after a power loss, see the old contents or the new, never a mixture.
// The bytes pass through PATH.tmp, so one writer at a time.
void replace_file(const fs::path& path, std::string_view bytes);

// The names in `folder` survive a power loss.
void sync_folder(const fs::path& folder);

// Creates `folder` and its parents where they are missing.
void make_folders(const fs::path& folder);

}  // namespace octavo
