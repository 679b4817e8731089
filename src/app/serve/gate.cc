#include "app/serve/gate.h"

#include "app/serve/metrics.h"
#include "base/text.h"

namespace octavo::serving {
namespace {

// Takes the same time wherever the two differ. `secret` is not empty.
bool is_secret(std::string_view guess, std::string_view secret) {
  size_t difference = guess.size() ^ secret.size();
  for (size_t at = 0; at < guess.size(); ++at) {
    difference |= static_cast<unsigned char>(guess[at] ^ secret[at % secret.size()]);
  }
  return difference == 0;
}

// A website can point its own name at 127.0.0.1, and then read a local server through its
// visitor's browser. Such a name has a dot and a letter.
bool could_be_a_website(const std::string& host_header) {
  const std::string name = lower_case(host_header.substr(0, host_header.find(':')));
  return name.find('.') != name.npos && name.find_first_not_of("0123456789.") != name.npos &&
         !name.ends_with(".localhost");
}

}  // namespace

Gate::Gate(Routes routes, GateOptions options, Metrics& metrics)
    : routes_(std::move(routes)), options_(std::move(options)), metrics_(metrics) {}

const Route& Gate::find_route(const Request& request) const {
  const std::string method = request.method == "HEAD" ? "GET" : request.method;
  std::string allowed;
  for (const Route& route : routes_) {
    if (route.path != request.path) continue;
    if (route.method == method) return route;
    allowed += concat(allowed.empty() ? "" : ", ", route.method);
  }
  if (allowed.empty())
    throw Failure{404, "not_found", "there is no such route", "see /openapi.json"};
  Failure failure{405, "unsupported", "the route does not take this method",
                  concat("use ", allowed)};
  failure.headers["Allow"] = allowed;
  throw Failure{failure};
}

void Gate::check_caller(const Route& route, const Request& request) const {
  if (!route.needs_key) return;
  if (options_.local_names_only && could_be_a_website(request.header("host"))) {
    throw Failure{403, "unauthorized", "with no API key, the server answers only as localhost",
                  "behind a proxy, start it with --api-key or --no-api-key"};
  }
  if (options_.api_key.empty()) return;
  constexpr std::string_view scheme = "bearer ";
  const std::string given = request.header("authorization");
  if (!lower_case(given).starts_with(scheme) ||
      !is_secret(given.substr(scheme.size()), options_.api_key)) {
    throw Failure{401, "unauthorized", "the API key is missing or wrong",
                  "send the header Authorization: Bearer KEY"};
  }
}

Gate::Ticket Gate::admit(const Route& route) {
  const std::lock_guard lock{mutex_};
  if (closed_) throw Failure{503, "busy", "the server is stopping", "try again shortly"};
  if (!route.is_work) return {};
  if (working_ >= options_.max_requests) {
    throw Failure{503, "busy", concat("the server is at its limit of ", working_, " requests"),
                  "try again shortly, or raise its --max-requests"};
  }
  metrics_.set(Metric::requests_in_flight, ++working_);
  return {this, [](Gate* gate) {
            const std::lock_guard relock{gate->mutex_};
            gate->metrics_.set(Metric::requests_in_flight, --gate->working_);
          }};
}

Gate::Ticket Gate::begin_exchange() {
  const std::lock_guard lock{mutex_};
  if (closed_) return {};  // It will be refused, and a stream of those must not hold up the end.
  ++exchanges_;
  return {this, [](Gate* gate) {
            const std::lock_guard relock{gate->mutex_};
            if (--gate->exchanges_ == 0) gate->emptied_.notify_all();
          }};
}

void Gate::close() {
  std::unique_lock lock{mutex_};
  closed_ = true;
  emptied_.wait(lock, [&] { return exchanges_ == 0; });
}

}  // namespace octavo::serving
