// Watches every connection for a client that is too slow, or has gone.
#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

namespace octavo::serving {

using Clock = std::chrono::steady_clock;

// One connection. While it is the client's move it has `timeout` in hand. Bytes that it moves earn
// time back, up to that much, so a trickle runs out as a silence does.
class Client {
 public:
  enum class Phase { between_requests, uploading, waiting_for_us, downloading };

  Client(int socket, std::chrono::seconds timeout);

  // Gives the token that is set if the client leaves before end_request().
  std::stop_token begin_request();
  void end_request();

  void enter(Phase phase);
  void moved(size_t bytes);
  bool has_timed_out() const;

  // Sends `answer` past libmicrohttpd, which cannot answer in the middle of an upload.
  void interject(std::string_view answer) const;

  // Discards what is still coming, for a moment. Closing on unread bytes resets the connection,
  // and many clients then report that in place of the answer.
  void linger(uint64_t max_bytes) const;

 private:
  friend class Clients;
  void check(std::string_view timeout_answer);

  const int socket_;
  const std::chrono::seconds timeout_;
  mutable std::mutex mutex_;
  Phase phase_ = Phase::between_requests;
  Clock::time_point deadline_ = Clock::now() + timeout_;
  bool timed_out_ = false;
  std::stop_source request_{std::nostopstate};
};

class Clients {
 public:
  // `timeout_answer` is the whole HTTP response for an upload that is too slow.
  Clients(std::chrono::seconds timeout, std::string timeout_answer);

  Client& add(int socket);
  void remove(const Client& client);  // Before its socket is closed.

 private:
  void watch(const std::stop_token& stop);

  const std::chrono::seconds timeout_;
  const std::string timeout_answer_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  std::list<Client> clients_;
  std::jthread watcher_{[this](const std::stop_token& stop) { watch(stop); }};
};

}  // namespace octavo::serving
