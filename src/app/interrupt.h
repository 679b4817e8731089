// Ctrl-C and SIGTERM as a request to stop.
#pragma once

#include <stop_token>

namespace octavo::app {

// Call before any thread is started. The process ends by the signal at once if it comes again, or
// after a few seconds if the work has not stopped by then.
std::stop_token stop_on_signals();

// For a command whose normal end is a signal. It then has as long as it needs, and its own exit
// status; a second signal still ends it at once.
void expect_signal();

// If a signal came, ends the process by it, so that a shell's loop ends too.
void end_if_signalled();

}  // namespace octavo::app
