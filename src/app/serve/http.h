// What a route sees of HTTP. To add one, write an add_..._routes function (see service.h), and
// describe the route in openapi.json.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/files.h"

namespace octavo::serving {

using Texts = std::map<std::string, std::string>;

struct Request {
  std::string method;
  std::string path;
  Texts headers;  // By lower-case name.
  Texts query;
  std::string json;  // The body of a Body::json route, or a form's `options`.
  std::optional<File> pdf;
  std::string file_name;  // As a form gave it: any bytes, and never to be used as a path.
  std::stop_token stop;   // Set when the client has gone.

  // Empty when it is absent.
  std::string header(const std::string& name) const;

  // The one that Accept likes best, or the first if it likes none.
  std::string_view preferred_type(std::initializer_list<std::string_view> offered) const;
};

struct Response {
  std::string body;
  std::string type = "application/json";
  Texts headers;
  int status = 200;

  // For a stream of lines: waits for what follows `body`, and gives nothing at the end. If it
  // throws, the failure becomes the last line.
  std::function<std::string()> more;
};

enum class Body { none, json, pdf };

struct Route {
  std::string method;
  std::string path;
  Body body = Body::none;
  bool needs_key = true;
  bool is_work = true;  // It counts towards --max-requests.

  // Runs on the connection's own thread, and may take its time. The request outlives the response.
  std::function<Response(const Request&)> answer;
};

using Routes = std::vector<Route>;

// A request that fails. An Error that a route lets through is made into one by current_failure().
struct Failure : std::runtime_error {
  Failure(int status, std::string_view code, const std::string& cause, std::string remedy = {});
  Failure(int status, const Error& error);

  int status;
  std::string code;
  std::string remedy;
  Texts headers;
};

inline constexpr int client_gone = 499;

// Within a catch block.
Failure current_failure();

// The envelope around the JSON text `data`.
Response success(std::string_view data);

// In the envelope, or below /v1/ in the shape that OpenAI's clients read.
Response failure_response(const Failure& failure, std::string_view path);

}  // namespace octavo::serving
