#include "base/library.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>

#include "base/error.h"
#include "base/files.h"

// Defined only in other projects' programs, by cmake/RuntimeHint.cmake.
extern "C" [[gnu::weak]] const char* octavo_runtime_hint();

namespace octavo {
namespace {

constexpr const char* runtime_variable = "OCTAVO_RUNTIME_DIR";

// A release renames the libraries that it carries, so that they clash with no others in a process.
// For each that is loaded here it has an empty library, "carried-NAME", which depends on the real
// one.
std::filesystem::path carried_or(const std::filesystem::path& name) {
  if (name.has_parent_path()) return name;
  const std::filesystem::path carried = runtime_file(concat("carried-", name));
  return is_present(carried) ? carried : name;
}

}  // namespace

std::filesystem::path runtime_folder() {
  if (const char* chosen = std::getenv(runtime_variable)) return chosen;
  static const std::filesystem::path own = [] {
    Dl_info symbol;
    link_map* object = nullptr;
    dladdr1(reinterpret_cast<void*>(&runtime_folder), &symbol, reinterpret_cast<void**>(&object),
            RTLD_DL_LINKMAP);
    const bool is_program = object == nullptr || object->l_name[0] == '\0';
    return std::filesystem::canonical(is_program ? "/proc/self/exe" : object->l_name).parent_path();
  }();
  return own;
}

std::filesystem::path runtime_file(const std::filesystem::path& name) {
  std::filesystem::path own = runtime_folder() / name;
  const bool may_be_elsewhere =
      octavo_runtime_hint != nullptr && std::getenv(runtime_variable) == nullptr;
  return may_be_elsewhere && !is_present(own) ? octavo_runtime_hint() / name : own;
}

SharedLibrary::SharedLibrary(const std::filesystem::path& name, std::string_view remedy)
    : handle_(dlopen(carried_or(name).c_str(), RTLD_NOW | RTLD_LOCAL)), remedy_(remedy) {
  if (handle_ == nullptr) throw Error{Code::not_found, concat("cannot load ", dlerror()), remedy_};
}

void* SharedLibrary::address(const char* symbol) const {
  void* found = dlsym(handle_, symbol);
  if (found == nullptr) throw Error{Code::unsupported, dlerror(), remedy_};
  return found;
}

}  // namespace octavo
