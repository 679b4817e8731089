// Code that is loaded when first used, so that starting up pays for none of it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace octavo {

// The folder of Octavo's helper programs and modules: $OCTAVO_RUNTIME_DIR, else that of the program
// or extension that this code is linked into.
std::filesystem::path runtime_folder();

// A shared library. It stays loaded until the process ends.
class SharedLibrary {
 public:
  // `name` is a path, or a file name for the system's search. `remedy` says how to get the library.
  SharedLibrary(const std::filesystem::path& name, std::string_view remedy);

  template <class Function>
  Function* function(const char* symbol) const {
    return reinterpret_cast<Function*>(address(symbol));
  }

 private:
  void* address(const char* symbol) const;

  void* handle_;
  std::string remedy_;
};

}  // namespace octavo
