#pragma once

#include <chrono>
#include <stop_token>

#include "app/serve/gate.h"
#include "app/serve/listener.h"

namespace octavo::serving {

struct ServerOptions {
  GateOptions gate;
  int max_upload_mb;
  std::chrono::seconds client_timeout;
};

// Answers requests, a thread for each connection, until `stop`. Then it finishes those under way.
void serve(Listener& listener, Routes routes, const ServerOptions& options, Metrics& metrics,
           const std::stop_token& stop);

}  // namespace octavo::serving
