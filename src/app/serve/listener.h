#pragma once

#include <string>

#include "base/files.h"

namespace octavo::serving {

// A TCP address that this process has claimed. Nobody can connect before listen().
class Listener {
 public:
  Listener(const std::string& host, int port);  // Port 0 is any free one.

  void listen();
  void refuse_connections();

  int descriptor() const { return socket_.get(); }
  bool is_loopback() const { return is_loopback_; }
  const std::string& url() const { return url_; }

 private:
  Descriptor socket_;
  bool is_loopback_ = false;
  std::string url_;
};

}  // namespace octavo::serving
