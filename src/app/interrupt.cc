#include "app/interrupt.h"

#include <atomic>
#include <csignal>
#include <thread>

namespace octavo::app {
namespace {

constexpr timespec grace{.tv_sec = 3};

std::atomic<int> received{0};
std::atomic<bool> expected{false};

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

}  // namespace

std::stop_token stop_on_signals() {
  const sigset_t signals = stop_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source source;
  std::thread{[signals, source] {
    int number = 0;
    sigwait(&signals, &number);
    if (expected) {
      source.request_stop();
      sigwait(&signals, &number);
      received = number;
    } else {
      received = number;
      source.request_stop();
      sigtimedwait(&signals, nullptr, &grace);
    }
    end_if_signalled();
  }}.detach();
  return source.get_token();
}

void expect_signal() { expected = true; }

void end_if_signalled() {
  if (received == 0) return;
  const sigset_t signals = stop_signals();
  std::signal(received, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(received);
}

}  // namespace octavo::app
