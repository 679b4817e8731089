// Decides from its headers alone whether a request is let in, and counts those that are.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "app/serve/http.h"

namespace octavo::serving {

class Metrics;

struct GateOptions {
  std::string api_key;  // Empty: none is asked for.
  bool local_names_only = false;
  int max_requests = 0;
};

class Gate {
 public:
  // Holds a place in a count until it is reset.
  using Ticket = std::shared_ptr<void>;

  Gate(Routes routes, GateOptions options, Metrics& metrics);

  // These three throw a Failure. The route's path is the program's own text, and safe to log.
  const Route& find_route(const Request& request) const;
  void check_caller(const Route& route, const Request& request) const;
  Ticket admit(const Route& route);

  // close() waits for this one, so it is held until the last byte is sent.
  Ticket begin_exchange();

  // Admits no more, and returns when every exchange has ended.
  void close();

 private:
  const Routes routes_;
  const GateOptions options_;
  Metrics& metrics_;
  std::mutex mutex_;
  std::condition_variable emptied_;
  int working_ = 0;
  int exchanges_ = 0;
  bool closed_ = false;
};

}  // namespace octavo::serving
