#pragma once

#include <string_view>

namespace octavo {

// From now on, what warn() is told goes to `write` in place of standard error.
void redirect_warnings(void (*write)(std::string_view message));

}  // namespace octavo
