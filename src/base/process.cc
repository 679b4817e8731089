#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include "base/error.h"

namespace octavo {
namespace {

constexpr int helper_socket = 3;  // The descriptor's number inside the helper.

template <class Call>
auto uninterrupted(Call call) {
  while (true) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

// Bytes, with room for one descriptor beside them.
struct Parcel {
  Parcel(const char* bytes, size_t size_bytes) : data{const_cast<char*>(bytes), size_bytes} {}

  iovec data;
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
};

// Returns an error number.
int spawn(const fs::path& program, int socket, pid_t& pid) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, helper_socket);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, helper_socket + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  char* const arguments[] = {const_cast<char*>(program.c_str()), nullptr};
  const int failure = posix_spawn(&pid, program.c_str(), &actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return failure;
}

struct Memory {
  uint64_t resident_bytes;
  uint64_t file_bytes;
};

// Zeros for a process that has gone.
Memory memory_of(std::string_view process) {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  uint64_t file_pages = 0;
  std::ifstream{concat("/proc/", process, "/statm")} >> mapped_pages >> resident_pages >>
      file_pages;
  const uint64_t page_bytes = ::sysconf(_SC_PAGESIZE);
  return {resident_pages * page_bytes, file_pages * page_bytes};
}

}  // namespace

bool Socket::send(std::string_view bytes, int attached) {
  while (!bytes.empty()) {
    Parcel parcel{bytes.data(), bytes.size()};
    if (attached >= 0) {
      cmsghdr* rights = CMSG_FIRSTHDR(&parcel.header);
      *rights = {CMSG_LEN(sizeof attached), SOL_SOCKET, SCM_RIGHTS};
      std::memcpy(CMSG_DATA(rights), &attached, sizeof attached);
    } else {
      parcel.header.msg_controllen = 0;
    }
    const ssize_t sent =
        uninterrupted([&] { return ::sendmsg(descriptor_.get(), &parcel.header, MSG_NOSIGNAL); });
    if (sent < 0) return false;
    bytes.remove_prefix(sent);
    attached = -1;
  }
  return true;
}

size_t Socket::receive(char* buffer, size_t size_bytes, Descriptor* attached) {
  Parcel parcel{buffer, size_bytes};
  if (attached == nullptr) parcel.header.msg_controllen = 0;
  const ssize_t got =
      uninterrupted([&] { return ::recvmsg(descriptor_.get(), &parcel.header, MSG_CMSG_CLOEXEC); });
  if (got <= 0) return 0;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&parcel.header); rights && attached) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    *attached = Descriptor{number};
  }
  return got;
}

bool Socket::wait(std::chrono::milliseconds timeout) {
  pollfd watched{descriptor_.get(), POLLIN, 0};
  // Signals wait until the end, so that callers can measure time by counting timeouts.
  sigset_t all;
  sigfillset(&all);
  const timespec span{timeout.count() / 1000, timeout.count() % 1000 * 1'000'000};
  return ::ppoll(&watched, 1, &span, &all) > 0;
}

HelperProcess::HelperProcess(const fs::path& program) {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw system_error("make a socket for", program, errno);
  }
  socket_ = Socket{Descriptor{ends[0]}};
  const Descriptor theirs{ends[1]};
  if (const int failure = spawn(program, theirs.get(), pid_)) {
    throw system_error("start", program, failure);
  }
}

HelperProcess::~HelperProcess() { finish(); }

uint64_t HelperProcess::private_bytes() const {
  const Memory memory = memory_of(std::to_string(pid_));
  return memory.resident_bytes - memory.file_bytes;
}

uint64_t resident_bytes() { return memory_of("self").resident_bytes; }

std::string HelperProcess::finish() {
  const pid_t pid = std::exchange(pid_, 0);
  int status = 0;
  // A program that reaps every child may have done so, and the number may then be another's.
  pid_t reaped = pid == 0 ? -1 : ::waitpid(pid, &status, WNOHANG);
  if (reaped == 0) {
    ::kill(pid, SIGKILL);
    reaped = uninterrupted([&] { return ::waitpid(pid, &status, 0); });
  }
  if (reaped < 0) return "cause unknown";
  if (WIFEXITED(status)) return concat("exit status ", WEXITSTATUS(status));
  return concat("signal ", WTERMSIG(status), ", ", ::strsignal(WTERMSIG(status)));
}

void HelperProcess::disown() {
  pid_ = 0;
  socket_ = {};
}

Socket connect_to_parent() {
  int type = 0;
  socklen_t size_bytes = sizeof type;
  if (::getsockopt(helper_socket, SOL_SOCKET, SO_TYPE, &type, &size_bytes) != 0) {
    throw Error{Code::invalid_argument, "this program is a helper that Octavo starts for itself"};
  }
  std::thread{[] {
    pollfd watched{helper_socket, POLLRDHUP, 0};
    uninterrupted([&] { return ::poll(&watched, 1, -1); });
    ::_exit(0);
  }}.detach();
  return Socket{Descriptor{helper_socket}};
}

File memory_file() {
  Descriptor created{::memfd_create("octavo", MFD_CLOEXEC)};
  if (!created) throw system_error("create", "a file in memory", errno);
  fs::path path = path_of(created.get());
  return {std::move(path), std::move(created)};
}

void release_pages(const MappedFile& mapping) {
  ::madvise(const_cast<char*>(mapping.bytes().data()), mapping.bytes().size(), MADV_DONTNEED);
}

fs::path path_of(int descriptor) { return concat("/proc/self/fd/", descriptor); }

}  // namespace octavo
