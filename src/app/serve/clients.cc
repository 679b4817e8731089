#include "app/serve/clients.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <utility>

namespace octavo::serving {
namespace {

using namespace std::chrono_literals;

constexpr auto watch_period = 50ms;
constexpr auto max_linger = 10s;
constexpr int64_t min_bytes_per_second = 8000;

// A machine that vanishes sends nothing, so only probes can tell.
void probe_when_silent(int socket, std::chrono::seconds timeout) {
  constexpr int probes = 3;
  const int period_s = std::clamp<int>(timeout.count() / (probes + 1), 1, 3600);
  const auto set = [&](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, period_s);
  set(IPPROTO_TCP, TCP_KEEPINTVL, period_s);
  set(IPPROTO_TCP, TCP_KEEPCNT, probes);
}

bool shows(int socket, short event, std::chrono::milliseconds wait) {
  pollfd watched{socket, event, 0};
  return poll(&watched, 1, static_cast<int>(wait.count())) > 0;
}

}  // namespace

Client::Client(int socket, std::chrono::seconds timeout) : socket_(socket), timeout_(timeout) {
  probe_when_silent(socket, timeout);
}

std::stop_token Client::begin_request() {
  enter(Phase::uploading);
  const std::lock_guard lock{mutex_};
  request_ = {};
  return request_.get_token();
}

void Client::end_request() {
  enter(Phase::between_requests);
  const std::lock_guard lock{mutex_};
  request_.request_stop();
}

void Client::enter(Phase phase) {
  const std::lock_guard lock{mutex_};
  phase_ = phase;
  deadline_ = Clock::now() + timeout_;
}

void Client::moved(size_t bytes) {
  const std::lock_guard lock{mutex_};
  const auto earned = 1'000'000us * static_cast<int64_t>(bytes) / min_bytes_per_second;
  deadline_ = std::min(deadline_ + earned, Clock::now() + timeout_);
}

bool Client::has_timed_out() const {
  const std::lock_guard lock{mutex_};
  return timed_out_;
}

void Client::interject(std::string_view answer) const {
  send(socket_, answer.data(), answer.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void Client::linger(uint64_t max_bytes) const {
  shutdown(socket_, SHUT_WR);
  const auto end = Clock::now() + max_linger;
  std::array<char, 1 << 16> discarded;
  for (uint64_t bytes = 0; bytes < max_bytes && Clock::now() < end && shows(socket_, POLLIN, 1s);) {
    const ssize_t got = recv(socket_, discarded.data(), discarded.size(), MSG_DONTWAIT);
    if (got <= 0) return;
    bytes += got;
  }
}

void Client::check(std::string_view timeout_answer) {
  const std::lock_guard lock{mutex_};
  if (phase_ == Phase::waiting_for_us) {
    if (shows(socket_, POLLRDHUP, 0ms)) request_.request_stop();
  } else if (Clock::now() > deadline_ && !std::exchange(timed_out_, true)) {
    if (phase_ == Phase::uploading) interject(timeout_answer);
    shutdown(socket_, SHUT_RDWR);  // Its thread wakes and ends the connection.
  }
}

Clients::Clients(std::chrono::seconds timeout, std::string timeout_answer)
    : timeout_(timeout), timeout_answer_(std::move(timeout_answer)) {}

Client& Clients::add(int socket) {
  const std::lock_guard lock{mutex_};
  if (clients_.empty()) added_.notify_one();
  return clients_.emplace_back(socket, timeout_);
}

void Clients::remove(const Client& client) {
  const std::lock_guard lock{mutex_};
  clients_.remove_if([&](const Client& other) { return &other == &client; });
}

void Clients::watch(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (!stop.stop_requested() && added_.wait(lock, stop, [&] { return !clients_.empty(); })) {
    for (Client& client : clients_) client.check(timeout_answer_);
    added_.wait_for(lock, stop, watch_period, [] { return false; });
  }
}

}  // namespace octavo::serving
