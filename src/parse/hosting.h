// Parsing for a server, which has many calls at once and passes pages on as they come.
#pragma once

#include <functional>
#include <stop_token>

#include "base/files.h"
#include "octavo/parse.h"

namespace octavo::parsing {

struct Sharing;

struct Hosting {
  Sharing* sharing = nullptr;  // Null: the call uses all of its `jobs` without asking.

  // Gets each page as a document of its own, from several threads and in any order. What takes
  // other pages to decide, such as a heading's rank, may differ in the whole document.
  std::function<void(const Document&)> on_page;
};

// `file` is a regular file.
Document parse_hosted(const File& file, const ParseOptions& options, const Hosting& hosting,
                      const std::stop_token& stop);

}  // namespace octavo::parsing
