// The debugger's page, whose files are in src/debug/page, and the data that it shows.
#pragma once

#include <string>
#include <string_view>

#include "parse/inspection.h"

namespace octavo::app {

// JSON, as the Debug schema of serve/openapi.json describes it.
std::string debug_data(std::string_view name, const Document& document,
                       const parsing::Inspection& inspection);

// `data` is JSON. A `nonce` goes on the page's scripts, for a Content-Security-Policy to name.
std::string debug_page(std::string_view data, std::string_view nonce = {});

}  // namespace octavo::app
