// HTTP requests and the checksums of what they fetch. libcurl and libcrypto are loaded on first
// use.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace octavo {

struct HttpRequest {
  std::string url;
  std::string bearer_token;  // Sent to the URL's own host only, wherever that redirects.
  File* body = nullptr;      // Receives a successful answer. Null asks for the headers alone.
  std::function<void(uint64_t done_bytes, uint64_t total_bytes)> on_progress;
  std::string_view content;          // If there is any, it is posted, and no redirect is followed.
  std::vector<std::string> headers;  // Such as "Name: value".
  std::chrono::milliseconds timeout{};  // For the whole of it; 0 is none.
  std::string trusted_certificates;     // A PEM file, in place of the system's.
};

struct HttpResponse {
  long status = 0;
  // By lower-case name. Along a chain of redirects, the first value of each is kept.
  std::map<std::string, std::string> headers;
};

// Throws Code::network when no whole answer arrives. Any status counts as an answer.
HttpResponse http_fetch(const HttpRequest& request, const std::stop_token& stop);

// In lower-case hexadecimal.
std::string sha256(std::string_view bytes);
std::string git_blob_id(std::string_view bytes);

}  // namespace octavo
