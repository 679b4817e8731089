#include "app/serve/http.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "app/serve/json.h"
#include "base/text.h"

namespace octavo::serving {
namespace {

struct Liking {
  double quality = 0;
  int exactness = 0;  // 1 for */*, 2 for text/*, 3 for the type itself.

  auto operator<=>(const Liking&) const = default;
};

// The most exact of the ranges that cover a type speaks for it.
Liking liking_for(std::string_view type, const std::string& accept) {
  const std::string family = concat(type.substr(0, type.find('/')), "/*");
  Liking liking;
  std::istringstream items{accept};
  for (std::string item; std::getline(items, item, ',');) {
    const std::string range = item.substr(0, item.find(';'));
    const int exactness = range == type ? 3 : range == family ? 2 : range == "*/*" ? 1 : 0;
    if (exactness <= liking.exactness) continue;
    const size_t weight = item.find(";q=");
    liking = {weight == item.npos ? 1 : std::strtod(&item[weight + 3], nullptr), exactness};
  }
  return liking.quality > 0 ? liking : Liking{};
}

int status_for(Code code) {
  if (code == Code::invalid_argument) return 400;
  if (code == Code::cancelled) return client_gone;
  return code == Code::network ? 503 : 500;
}

}  // namespace

std::string Request::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::string_view Request::preferred_type(std::initializer_list<std::string_view> offered) const {
  std::string accept = lower_case(header("accept"));
  std::erase(accept, ' ');
  return std::ranges::max(offered, {},
                          [&](std::string_view type) { return liking_for(type, accept); });
}

Failure::Failure(int status, std::string_view code, const std::string& cause, std::string remedy)
    : std::runtime_error(cause), status(status), code(code), remedy(std::move(remedy)) {
  if (status == 401) headers["WWW-Authenticate"] = "Bearer";
  if (status == 503) headers["Retry-After"] = "1";
}

Failure::Failure(int status, const Error& error)
    : Failure(status, to_string(error.code()), error.cause(), error.remedy()) {}

Failure current_failure() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const Error& error) {
    return {status_for(error.code()), error};
  } catch (const std::bad_alloc&) {
    return {503, "busy", "the server is out of memory", "try again later"};
  } catch (const std::exception& error) {
    return {500, "internal", error.what()};
  }
}

Response success(std::string_view data) {
  return {concat(R"({"success":true,"data":)", data, ",\"error\":null}\n")};
}

Response failure_response(const Failure& failure, std::string_view path) {
  Response response{.headers = failure.headers, .status = failure.status};
  JsonObject json;
  if (path.starts_with("/v1/")) {
    JsonObject error;
    error
        .text("message", concat(failure.what(), failure.remedy.empty() ? "" : "; ", failure.remedy))
        .text("type", failure.status < 500 ? "invalid_request_error" : "server_error")
        .raw("param", "null")
        .text("code", failure.code);
    json.raw("error", error.finish());
  } else {
    json.raw("success", "false")
        .raw("data", "null")
        .text("error", failure.what())
        .text("code", failure.code)
        .text("remedy", failure.remedy);
  }
  response.body = json.finish() + '\n';
  return response;
}

}  // namespace octavo::serving
