// Code that is loaded when first used, so that starting up pays for none of it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace octavo {

// The folder of Octavo's helper programs and modules: $OCTAVO_RUNTIME_DIR, else that of the program
// or extension that this code is linked into.
std::filesystem::path runtime_folder();

// A helper, module or datum in that folder. Another project's program, which has none beside it,
// gets the one of the Octavo that it was built with.
std::filesystem::path runtime_file(const std::filesystem::path& name);

// A shared library. It stays loaded until the process ends.
class SharedLibrary {
 public:
  // `name` is a path, or a file name: that of a library which a release carries, or else one for
  // the system's search. `remedy` says how to get the library.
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
