#include "app/serve/listener.h"

#include <netdb.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "base/error.h"

namespace octavo::serving {
namespace {

Error cannot_listen(std::string_view address, int error_number) {
  return {error_number == EADDRINUSE ? Code::busy : Code::io,
          concat("cannot listen on ", address, ": ", std::generic_category().message(error_number)),
          "choose another --host or --port"};
}

}  // namespace

Listener::Listener(const std::string& host, int port) {
  const bool in_brackets = host.starts_with('[') && host.ends_with(']');
  const std::string name = in_brackets ? host.substr(1, host.size() - 2) : host;
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int failure = getaddrinfo(name.c_str(), concat(port).c_str(), &wanted, &found)) {
    throw Error{Code::invalid_argument, concat("--host ", host, ": ", gai_strerror(failure)),
                "give an address of this machine, such as 127.0.0.1"};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{found, freeaddrinfo};
  socket_ = Descriptor{socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  const int on = 1;
  if (!socket_ || setsockopt(descriptor(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(descriptor(), found->ai_addr, found->ai_addrlen) != 0 ||
      getsockname(descriptor(), found->ai_addr, &found->ai_addrlen) != 0) {
    throw cannot_listen(concat(host, " port ", port), errno);
  }
  char number[NI_MAXHOST] = {};
  char service[NI_MAXSERV] = {};
  getnameinfo(found->ai_addr, found->ai_addrlen, number, sizeof number, service, sizeof service,
              NI_NUMERICHOST | NI_NUMERICSERV);
  const std::string address = number;
  is_loopback_ = address.starts_with("127.") || address == "::1";
  url_ = concat("http://", found->ai_family == AF_INET6 ? concat('[', address, ']') : address, ':',
                service);
}

void Listener::listen() {
  if (::listen(descriptor(), SOMAXCONN) != 0) throw cannot_listen(url_, errno);
}

void Listener::refuse_connections() { shutdown(descriptor(), SHUT_RDWR); }

}  // namespace octavo::serving
