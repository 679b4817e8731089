#include "base/library.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>

#include "base/error.h"

namespace octavo {

std::filesystem::path runtime_folder() {
  if (const char* chosen = std::getenv("OCTAVO_RUNTIME_DIR")) return chosen;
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

SharedLibrary::SharedLibrary(const std::filesystem::path& name, std::string_view remedy)
    : handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)), remedy_(remedy) {
  if (handle_ == nullptr) throw Error{Code::not_found, concat("cannot load ", dlerror()), remedy_};
}

void* SharedLibrary::address(const char* symbol) const {
  void* found = dlsym(handle_, symbol);
  if (found == nullptr) throw Error{Code::unsupported, dlerror(), remedy_};
  return found;
}

}  // namespace octavo
