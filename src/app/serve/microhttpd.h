// libmicrohttpd, loaded on first use: it brings GnuTLS, which no other command should wait for.
#pragma once

#include <microhttpd.h>

#include "base/library.h"

namespace octavo::serving {

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member.
#define OCTAVO_SYMBOL(name) \
  decltype(MHD_##name)* name = library.function<decltype(MHD_##name)>("MHD_" #name)
// NOLINTEND(bugprone-macro-parentheses)

struct Microhttpd {
  SharedLibrary library{"libmicrohttpd.so.12", "serve needs it: apt-get install libmicrohttpd12"};
  OCTAVO_SYMBOL(start_daemon);
  OCTAVO_SYMBOL(quiesce_daemon);
  OCTAVO_SYMBOL(stop_daemon);
  OCTAVO_SYMBOL(get_connection_info);
  OCTAVO_SYMBOL(get_connection_values_n);
  OCTAVO_SYMBOL(get_reason_phrase_for);
  OCTAVO_SYMBOL(create_post_processor);
  OCTAVO_SYMBOL(post_process);
  OCTAVO_SYMBOL(destroy_post_processor);
  OCTAVO_SYMBOL(create_response_from_callback);
  OCTAVO_SYMBOL(add_response_header);
  OCTAVO_SYMBOL(queue_response);
  OCTAVO_SYMBOL(destroy_response);
};

#undef OCTAVO_SYMBOL

inline const Microhttpd& mhd() {
  static const Microhttpd functions;
  return functions;
}

}  // namespace octavo::serving
