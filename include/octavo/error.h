#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace octavo {

// What went wrong, for programs to branch on. Later releases may append values.
enum class Code {
  invalid_argument,   // A value, shape or option that the call cannot take.
  unsupported,        // Valid, but not something this build, device or model can do.
  not_found,          // A file, folder, model or library is missing.
  io,                 // The operating system refused a read or a write.
  damaged,            // Stored or foreign bytes are not what they claim to be.
  password_required,  // The PDF is encrypted, and the password is absent or wrong.
  limit_exceeded,     // The input is past a stated limit of size, time or memory.
  busy,               // Another writer holds the folder.
  mismatch,           // The folder was made with other settings or by a later release.
  network,            // A download failed.
  device,             // The GPU or its driver reported a fault.
  crashed,            // A helper process died.
  cancelled,          // The caller asked the call to stop.
};

// The enumerator's own spelling, as Python and JSON carry it.
std::string_view to_string(Code code);

// Every failure that Octavo reports. `what()` is the cause and the remedy on one line.
class Error : public std::runtime_error {
 public:
  Error(Code code, std::string cause, std::string remedy = {});

  Code code() const noexcept { return code_; }
  const std::string& cause() const noexcept { return cause_; }
  const std::string& remedy() const noexcept { return remedy_; }

 private:
  Code code_;
  std::string cause_;
  std::string remedy_;
};

}  // namespace octavo
