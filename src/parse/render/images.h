// Images inside a page or a JSON text.
#pragma once

#include <string>
#include <string_view>

namespace octavo::parsing {

inline constexpr std::string_view png_url_start = "data:image/png;base64,";

std::string png_url(std::string_view png);

std::string to_base64(std::string_view bytes);

}  // namespace octavo::parsing
