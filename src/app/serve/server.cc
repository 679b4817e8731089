#include "app/serve/server.h"

#include <sys/resource.h>

#include <algorithm>
#include <latch>

#include "app/serve/exchange.h"
#include "app/serve/log.h"

namespace octavo::serving {
namespace {

// Both the headers and each piece of an upload pass through it.
constexpr size_t connection_memory_bytes = 64 << 10;

// A connection takes a descriptor, and so does its upload.
unsigned max_connections(int max_requests) {
  constexpr rlim_t spare_connections = 2048;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  return std::min(max_requests + spare_connections, files.rlim_max / 3);
}

void on_connection(void* clients, MHD_Connection* connection, void** client,
                   MHD_ConnectionNotificationCode event) {
  if (event == MHD_CONNECTION_NOTIFY_STARTED) {
    const int socket =
        mhd().get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *client = &static_cast<Clients*>(clients)->add(socket);
  } else {
    static_cast<Clients*>(clients)->remove(*static_cast<Client*>(*client));
  }
}

// Called with the headers, then with each piece of the body, and then with none.
MHD_Result on_request(void* front, MHD_Connection* connection, const char* path, const char* method,
                      const char* /*version*/, const char* piece, size_t* piece_bytes,
                      void** state) {
  try {
    auto* exchange = static_cast<Exchange*>(*state);
    if (exchange == nullptr) {
      void* const client =
          mhd().get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
      *state = exchange = new Exchange{*static_cast<Front*>(front), connection,
                                       *static_cast<Client*>(client), method, path};
      return exchange->take_headers();
    }
    if (*piece_bytes == 0) return exchange->answer();
    return exchange->take_body({piece, std::exchange(*piece_bytes, 0)});
  } catch (const std::bad_alloc&) {
    return MHD_NO;
  }
}

void on_completed(void* /*unused*/, MHD_Connection* /*connection*/, void** state,
                  MHD_RequestTerminationCode how) {
  const std::unique_ptr<Exchange> exchange{static_cast<Exchange*>(std::exchange(*state, nullptr))};
  if (exchange) exchange->end(how == MHD_REQUEST_TERMINATED_COMPLETED_OK);
}

void wait_for(const std::stop_token& stop) {
  std::latch stopped{1};
  const std::stop_callback release{stop, [&] { stopped.count_down(); }};
  stopped.wait();
}

}  // namespace

void serve(Listener& listener, Routes routes, const ServerOptions& options, Metrics& metrics,
           const std::stop_token& stop) {
  Gate gate{std::move(routes), options.gate, metrics};
  Front front{gate, metrics, options.max_upload_mb};
  const Failure too_slow{408, "timeout", "the upload came too slowly",
                         "send it again, or raise the server's --client-timeout"};
  Clients clients{options.client_timeout, closing_answer(too_slow, "")};

  listener.listen();
  // clang-format off
  MHD_Daemon* const daemon = mhd().start_daemon(
      MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
      0, nullptr, nullptr, &on_request, &front,
      MHD_OPTION_LISTEN_SOCKET, listener.descriptor(),
      MHD_OPTION_CONNECTION_LIMIT, max_connections(options.gate.max_requests),
      MHD_OPTION_CONNECTION_MEMORY_LIMIT, connection_memory_bytes,
      MHD_OPTION_NOTIFY_CONNECTION, &on_connection, &clients,
      MHD_OPTION_NOTIFY_COMPLETED, &on_completed, nullptr,
      MHD_OPTION_END);
  // clang-format on
  if (daemon == nullptr) throw Error{Code::io, "libmicrohttpd could not start its threads"};
  log("info", concat("listening on ", listener.url()));

  wait_for(stop);
  mhd().quiesce_daemon(daemon);
  listener.refuse_connections();
  log("info", "stopping once the requests under way are answered");
  gate.close();
  mhd().stop_daemon(daemon);
}

}  // namespace octavo::serving
