#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "octavo/document.h"
#include "octavo/error.h"

namespace octavo {

struct ParseOptions {
  std::string pages;  // Such as "1-3,7" or "5-". Empty: all.
  std::string password;
  int jobs = 0;  // Worker processes for one call; 0 is every processor that the process may use.
  std::function<void(int done, int total)> on_pages;  // Progress. Never two calls at once.
};

// Both may be called from several threads at once. An error's cause does not repeat the file's
// name.
Document parse(const std::filesystem::path& path, const ParseOptions& options = {},
               const std::stop_token& stop = {});
Document parse_bytes(std::string_view pdf, const ParseOptions& options = {},
                     const std::stop_token& stop = {});

std::string to_markdown(const Document& document);
std::string to_json(const Document& document);
Document document_from_json(std::string_view json);

}  // namespace octavo
