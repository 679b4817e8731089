// Helpers for raising octavo::Error.
#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>

#include "octavo/error.h"

namespace octavo {

// Joins text, paths and numbers: concat(query_heads, " heads cannot share ", key_heads).
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_same_v<Part, std::filesystem::path>) {
      text += part.native();
    } else if constexpr (std::is_arithmetic_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

// "cannot ACTION PATH: " and the system's words for `error_number`.
Error system_error(std::string_view action, const std::filesystem::path& path, int error_number);

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error{Code::cancelled, "interrupted"};
}

// Tells the user, on standard error, of something that does not stop the work.
void warn(std::string_view message);

}  // namespace octavo
