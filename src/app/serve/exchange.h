#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "app/serve/clients.h"
#include "app/serve/gate.h"
#include "app/serve/upload.h"
#include "base/trace.h"

namespace octavo::serving {

// What all exchanges share.
struct Front {
  Gate& gate;
  Metrics& metrics;
  int max_upload_mb;
};

// A whole HTTP response that also announces the end of its connection.
std::string closing_answer(const Failure& failure, std::string_view path);

// One request, from its headers to the last byte of its answer. libmicrohttpd drives it, on the
// connection's thread; MHD_NO ends the connection.
class Exchange {
 public:
  Exchange(const Front& front, MHD_Connection* connection, Client& client, const char* method,
           const char* path);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  MHD_Result take_headers();
  MHD_Result take_body(std::string_view piece);
  MHD_Result answer();

  // `was_whole`: the answer has been sent to its end.
  void end(bool was_whole);

 private:
  MHD_Result send(Response response);
  ssize_t fill(char* buffer, size_t size_bytes);
  void fetch_more();
  uint64_t bytes_to_linger() const;
  void report(int status);

  const Front& front_;
  MHD_Connection* const connection_;
  Client& client_;
  const Clock::time_point start_ = Clock::now();
  Gate::Ticket exchange_ticket_ = front_.gate.begin_exchange();
  Gate::Ticket work_ticket_;
  Request request_;
  const Route* route_ = nullptr;
  std::string name_;                  // Of the request in logs and traces.
  std::optional<DetachedSpan> span_;  // Empty once it has been reported.
  std::optional<Upload> upload_;
  std::optional<Failure> failure_;
  bool is_body_unread_ = false;
  Response response_;
  size_t sent_bytes_ = 0;  // Of response_.body.
};

}  // namespace octavo::serving
