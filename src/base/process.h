// Helper programs, and the socket that joins each to the process that started it.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/files.h"

namespace octavo {

// One end of a local stream. A vanished peer is a return value, never a signal.
class Socket {
 public:
  Socket() = default;
  explicit Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  // The peer gets a copy of the descriptor `attached`, if there is one. False: the peer is gone.
  bool send(std::string_view bytes, int attached = -1);

  // Waits for at least one byte and returns how many came, or 0 when the peer is gone.
  size_t receive(char* buffer, size_t size_bytes, Descriptor* attached = nullptr);

  // Whether receive() would return at once.
  bool wait(std::chrono::milliseconds timeout);

 private:
  Descriptor descriptor_;
};

// A running helper, killed when this object goes. It has a process group of its own, so a
// terminal's Ctrl-C passes it by, and it inherits no descriptor but its socket.
class HelperProcess {
 public:
  explicit HelperProcess(const fs::path& program);
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  ~HelperProcess();

  Socket& socket() { return socket_; }

  // The memory that it occupies, apart from mapped files.
  uint64_t private_bytes() const;

  // Ends it if need be, and says how it went: "signal 11, Segmentation fault".
  std::string finish();

  // For the child of a fork: lets go of a helper that belongs to the parent.
  void disown();

 private:
  Socket socket_;
  int pid_ = 0;
};

// In a helper: its socket. From this call on, the process ends as soon as the other end closes,
// whatever it is doing.
Socket connect_to_parent();

// The memory that this process occupies, mapped files included.
uint64_t resident_bytes();

// A file with no name that lives in memory, for handing bytes to a helper.
File memory_file();

// Takes the pages of a whole mapped file out of this process's memory. They return when read.
void release_pages(const MappedFile& mapping);

// A path by which this process can open the file behind `descriptor` again.
fs::path path_of(int descriptor);

}  // namespace octavo
