// The front of the one-file program. It unpacks what it carries and becomes the real program, so
// the process, its arguments, its signals and its exit status are that program's own.
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "launcher/cache.h"

namespace octavo::launcher {
namespace {

constexpr const char* own_file = "/proc/self/exe";

fs::path unpack_program(const char* executable) {
  const MappedFile bytes{executable};
  const Payload payload = read_payload(bytes.bytes());
  const mode_t mask = ::umask(S_IRWXG | S_IRWXO);
  const auto on_file_limit = std::signal(SIGXFSZ, SIG_IGN);  // `ulimit -f` then gives an error.
  const fs::path folder = unpacked(payload);
  std::signal(SIGXFSZ, on_file_limit);
  ::umask(mask);
  return folder / payload.files.front().path;
}

// As in a plain chroot, where neither the loader nor the program can learn its own folder.
fs::path unpack_without_proc() {
  const fs::path program = unpack_program(reinterpret_cast<const char*>(::getauxval(AT_EXECFN)));
  ::setenv("LD_ORIGIN_PATH", program.parent_path().c_str(), 1);
  ::setenv("OCTAVO_RUNTIME_DIR", program.parent_path().c_str(), 0);
  warn("/proc is not mounted, so --worker-memory is not enforced and some server routes fail");
  return program;
}

void launch(char** arguments) {
  const bool has_proc = ::access(own_file, F_OK) == 0;
  const fs::path program = has_proc ? unpack_program(own_file) : unpack_without_proc();
  ::execv(program.c_str(), arguments);
  if (errno != ENOENT) throw system_error("start", program, errno);
  throw Error{Code::unsupported, "this system has no loader for glibc's programs",
              "use one with glibc, such as Debian"};
}

}  // namespace
}  // namespace octavo::launcher

int main(int /*argc*/, char** argv) {
  try {
    octavo::launcher::launch(argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "octavo: %s\n", error.what());
  }
  return 1;
}
