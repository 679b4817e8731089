#include "parse/pool.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "base/error.h"
#include "base/library.h"
#include "parse/wire.h"

namespace octavo::parsing {
namespace {

// How often a wait looks at the stop token and the limits. Time is counted in these steps, so
// that a suspended program or machine does not make a page late.
constexpr std::chrono::milliseconds watch_interval{10};
constexpr std::chrono::milliseconds longest_step{5000};  // Likewise, of reading a scan.
constexpr int bytes_per_mb = 1 << 20;
constexpr uint64_t max_idle_mb = 400;  // A worker that a hard page has left larger is not kept.

class Pool {
 public:
  // Never destroyed, because other threads may still be parsing at exit.
  static Pool& shared() {
    static Pool* const pool = [] {
      pthread_atfork([] { shared().mutex_.lock(); }, [] { shared().mutex_.unlock(); },
                     [] { shared().forget_after_fork(); });
      std::atexit([] { shared().retire_idle(); });
      return new Pool;
    }();
    return *pool;
  }

  HelperProcess* borrow() {
    // The lock is held while spawning, so that a fork cannot copy a socket that is not listed yet.
    const std::lock_guard lock{mutex_};
    while (!idle_.empty()) {
      HelperProcess* process = idle_.back();
      idle_.pop_back();
      const bool died = process->socket().wait({});  // An idle worker has nothing else to say.
      if (!died) return process;
      erase(process);
    }
    return all_.emplace_back(std::make_unique<HelperProcess>(runtime_file("octavo-pdf-worker")))
        .get();
  }

  void give_back(HelperProcess* process) {
    const std::lock_guard lock{mutex_};
    idle_.push_back(process);
  }

  void retire(HelperProcess* process) {
    process->finish();
    const std::lock_guard lock{mutex_};
    erase(process);
  }

 private:
  void erase(HelperProcess* process) {
    std::erase_if(all_, [&](const auto& owned) { return owned.get() == process; });
  }

  // Workers would end by themselves; waiting for them puts their time in this program's account.
  void retire_idle() {
    const std::lock_guard lock{mutex_};
    for (HelperProcess* process : std::exchange(idle_, {})) erase(process);
  }

  // A copy of a socket in the child would keep the parent's worker alive after the parent.
  void forget_after_fork() {
    for (const auto& process : all_) process->disown();
    all_.clear();
    idle_.clear();
    mutex_.unlock();
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<HelperProcess>> all_;
  std::vector<HelperProcess*> idle_;
};

// The loader's own complaint is lost, so this throws it anew: for what the worker links, and the
// calling program does not.
constexpr std::string_view loader_failure = "exit status 127";
void require_libraries() {
  const SharedLibrary pdfium{runtime_file("libpdfium.so"), "keep it beside octavo-pdf-worker"};
  const SharedLibrary png{"libpng16.so.16", "parsing needs it: apt-get install libpng16-16"};
}

size_t replies_to(const Request& request) {
  if (const auto* pages = std::get_if<ReadPages>(&request)) return pages->jobs.size();
  return std::holds_alternative<OpenFile>(request) ? 1 : 0;
}

}  // namespace

Worker::Worker(const ParseLimits& limits, std::stop_token stop, ReadScan read_scan)
    : process_(Pool::shared().borrow()),
      limits_(limits),
      stop_(std::move(stop)),
      read_scan_(std::move(read_scan)) {}

Worker::~Worker() {
  if (replies_owed_ > 0 || memory_mb_ > max_idle_mb) {
    Pool::shared().retire(process_);
  } else {
    send(CloseFile{});
    Pool::shared().give_back(process_);
  }
}

void Worker::send(const Request& request, int attached) {
  replies_owed_ += replies_to(request);
  process_->socket().send(wire::Writer::message(request), attached);  // receive() sees a failure.
}

Reply Worker::next_reply() {
  waited_ = {};
  Reply reply = next_message();
  for (; std::holds_alternative<Scan>(reply); reply = next_message()) answer(std::get<Scan>(reply));
  if (auto* spans = std::get_if<Spans>(&reply)) {
    for (SpanRecord& span : spans->records) record_span(std::move(span));
    reply = next_message();
  }
  --replies_owed_;
  return reply;
}

void Worker::answer(const Scan& scan) {
  using namespace std::chrono;
  std::mutex mutex;
  steady_clock::time_point last = steady_clock::now();
  send(read_scan_(scan, [&] {
    const std::lock_guard lock{mutex};
    const steady_clock::time_point before = std::exchange(last, steady_clock::now());
    waited_ += std::min(duration_cast<milliseconds>(last - before), longest_step);
    check_time();
  }));
}

Reply Worker::next_message() {
  wire::Length length = 0;
  receive_exactly(reinterpret_cast<char*>(&length), sizeof length);
  if (length / bytes_per_mb > static_cast<wire::Length>(limits_.worker_memory_mb)) {
    throw WorkerLost{WorkerLost::Reason::crash, "the PDF worker sent a malformed message"};
  }
  const auto body = std::make_unique_for_overwrite<char[]>(length);
  receive_exactly(body.get(), length);
  return wire::Reader::message<Reply>({body.get(), length});
}

void Worker::receive_exactly(char* buffer, size_t size_bytes) {
  for (size_t filled = 0; filled < size_bytes;) {
    throw_if_stopped(stop_);
    if (!process_->socket().wait(watch_interval)) {
      waited_ += watch_interval;
      check_limits();
    } else if (const size_t got =
                   process_->socket().receive(buffer + filled, size_bytes - filled)) {
      filled += got;
    } else {
      const std::string end = process_->finish();
      if (end == loader_failure) require_libraries();
      throw WorkerLost{WorkerLost::Reason::crash, concat("the PDF worker crashed (", end, ")")};
    }
  }
}

void Worker::check_time() const {
  if (waited_ >= std::chrono::seconds{limits_.page_timeout_s}) {
    throw WorkerLost{WorkerLost::Reason::timeout,
                     concat("reading took more than ", limits_.page_timeout_s, " s"),
                     "raise --page-timeout"};
  }
}

void Worker::check_limits() {
  check_time();
  memory_mb_ = process_->private_bytes() / bytes_per_mb;
  if (memory_mb_ >= static_cast<uint64_t>(limits_.worker_memory_mb)) {
    throw WorkerLost{WorkerLost::Reason::memory,
                     concat("reading took more than ", limits_.worker_memory_mb, " MB of memory"),
                     "raise --worker-memory"};
  }
}

}  // namespace octavo::parsing
