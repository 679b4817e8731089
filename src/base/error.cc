#include "base/error.h"

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "base/warnings.h"

namespace octavo {
namespace {

void print_warning(std::string_view message) {
  std::fputs(concat("octavo: warning: ", message, "\n").c_str(), stderr);
}

std::atomic<void (*)(std::string_view)> write_warning = print_warning;

}  // namespace

std::string_view to_string(Code code) {
  switch (code) {
    case Code::invalid_argument:
      return "invalid_argument";
    case Code::unsupported:
      return "unsupported";
    case Code::not_found:
      return "not_found";
    case Code::io:
      return "io";
    case Code::damaged:
      return "damaged";
    case Code::password_required:
      return "password_required";
    case Code::limit_exceeded:
      return "limit_exceeded";
    case Code::busy:
      return "busy";
    case Code::mismatch:
      return "mismatch";
    case Code::network:
      return "network";
    case Code::device:
      return "device";
    case Code::crashed:
      return "crashed";
    case Code::cancelled:
      return "cancelled";
  }
  return "unknown";
}

Error::Error(Code code, std::string cause, std::string remedy)
    : std::runtime_error(remedy.empty() ? cause : concat(cause, "; ", remedy)),
      code_(code),
      cause_(std::move(cause)),
      remedy_(std::move(remedy)) {}

Error system_error(std::string_view action, const std::filesystem::path& path, int error_number) {
  const bool full = error_number == ENOSPC || error_number == EDQUOT;
  return {error_number == ENOENT ? Code::not_found : Code::io,
          concat("cannot ", action, " ", path, ": ", std::generic_category().message(error_number)),
          full ? "free some space and run again" : ""};
}

void warn(std::string_view message) { write_warning.load()(message); }

void redirect_warnings(void (*write)(std::string_view)) { write_warning = write; }

}  // namespace octavo
