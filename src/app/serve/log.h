// The server's log: a line on standard error for each event. Nothing that a client wrote is in it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace octavo::serving {

struct LogField {
  std::string_view name;
  std::variant<std::string, int64_t> value;
};

// Call before other threads start. It applies to warn() too.
void log_as_json();

void log(std::string_view level, std::string_view message,
         const std::vector<LogField>& fields = {});

}  // namespace octavo::serving
