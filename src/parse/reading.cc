#include "parse/reading.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "base/error.h"
#include "base/threads.h"
#include "base/trace.h"

namespace octavo::parsing {
namespace {

// Another worker must open the file and load its fonts anew, which a short file does not repay.
constexpr std::chrono::milliseconds help_after{20};
constexpr size_t max_range_pages = 16;
constexpr size_t ranges_per_worker = 4;  // Of what remains, so that workers finish together.

// Indices into the list of jobs.
struct Range {
  size_t next = 0;
  size_t end = 0;

  bool empty() const { return next == end; }
};

PageReading lost_page(const PageJob& job, std::string code, const Error& error) {
  PageReading reading;
  reading.content.page = {.number = job.number, .text_source = TextSource::none};
  const char* const loss =
      job.figures.empty() ? "the page was left out: " : "figures were not saved: ";
  reading.warnings.push_back({job.number, std::move(code), concat(loss, error.what())});
  return reading;
}

std::string warning_code(WorkerLost::Reason reason) {
  if (reason == WorkerLost::Reason::timeout) return "page_timeout";
  return reason == WorkerLost::Reason::memory ? "page_memory" : "page_crashed";
}

// The cause may lie outside the page, in a kill from outside or in what earlier pages left behind.
bool worth_retrying(const WorkerLost& loss) { return loss.reason() != WorkerLost::Reason::timeout; }

// Throws what ends the whole call, such as a missing OCR language.
PageReading receive_page(Worker& worker, const PageJob& job) {
  const TraceSpan span{"parse.read_page", 1};
  try {
    return worker.receive<PageReading>();
  } catch (const WorkerLost&) {
    throw;
  } catch (const Error& error) {
    if (error.code() == Code::damaged) return lost_page(job, "page_damaged", error);
    if (error.code() == Code::limit_exceeded) return lost_page(job, "page_limit", error);
    throw;
  }
}

}  // namespace

// The pages that no worker has been given yet.
class FileReader::Backlog {
 public:
  Backlog(std::span<const PageJob> jobs, size_t workers) : jobs_(jobs), workers_(workers) {}

  Range take() {
    const std::lock_guard lock{mutex_};
    const size_t left = jobs_.size() - taken_;
    const size_t share =
        std::clamp<size_t>(left / (ranges_per_worker * workers_), 1, max_range_pages);
    const size_t first = std::exchange(taken_, taken_ + std::min(share, left));
    if (taken_ == jobs_.size()) drained_.notify_all();
    return {first, taken_};
  }

  // Waits until it is clear whether another worker would be of use.
  bool needs_help() {
    std::unique_lock lock{mutex_};
    return !drained_.wait_until(lock, help_at_, [&] { return taken_ == jobs_.size(); });
  }

  const PageJob& job(size_t index) const { return jobs_[index]; }

  ReadPages request(Range range) const {
    return {{jobs_.begin() + range.next, jobs_.begin() + range.end}};
  }

 private:
  std::span<const PageJob> jobs_;
  size_t workers_;
  std::chrono::steady_clock::time_point help_at_ = std::chrono::steady_clock::now() + help_after;
  std::mutex mutex_;
  std::condition_variable drained_;
  size_t taken_ = 0;
};

FileReader::FileReader(const File& file, const ParseOptions& options, const std::stop_token& stop)
    : file_(file),
      options_(options),
      forward_stop_(stop, [this] { abandon_.request_stop(); }),
      summary_(open(first_worker_, true)) {}

FileSummary FileReader::open(std::unique_ptr<Worker>& worker, bool wants_outline) const {
  const TraceSpan span{"parse.open"};
  for (bool retried = false;; retried = true) {
    worker.reset();
    worker = std::make_unique<Worker>(options_.limits, abandon_.get_token());
    worker->send(OpenFile{options_.password, options_.ocr, options_.ocr_lang, options_.limits,
                          wants_outline},
                 file_.descriptor());
    try {
      return worker->receive<FileSummary>();
    } catch (const WorkerLost& loss) {
      if (retried || !worth_retrying(loss)) throw;
    }
  }
}

void FileReader::read_pages(std::span<const PageJob> jobs, const TakePage& take) {
  const size_t workers = std::min<size_t>(thread_budget(options_.jobs), jobs.size());
  if (workers == 0) return;
  Backlog backlog{jobs, workers};
  std::exception_ptr first_failure;
  parallel_for(workers, static_cast<int>(workers), [&](size_t share, int) {
    try {
      std::unique_ptr<Worker> helper;
      if (share == 0) {
        read_share(first_worker_, backlog, take);
      } else if (backlog.needs_help()) {
        read_share(helper, backlog, take);
      }
    } catch (...) {
      if (abandon_.request_stop()) first_failure = std::current_exception();
    }
  });
  if (first_failure) std::rethrow_exception(first_failure);
  throw_if_stopped(abandon_.get_token());
}

void FileReader::read_share(std::unique_ptr<Worker>& worker, Backlog& backlog,
                            const TakePage& take) const {
  const auto ask = [&](Range range) {
    if (range.empty()) return range;
    if (!worker) open(worker, false);
    worker->send(backlog.request(range));
    return range;
  };
  bool retried = false;
  for (Range range = ask(backlog.take()); !range.empty();) {
    const size_t index = range.next;
    PageReading reading;
    try {
      reading = receive_page(*worker, backlog.job(index));
    } catch (const WorkerLost& loss) {
      worker.reset();
      if (worth_retrying(loss) && !std::exchange(retried, true)) {
        ask(range);
        continue;
      }
      reading = lost_page(backlog.job(index), warning_code(loss.reason()), loss);
      ask({index + 1, range.end});
    }
    retried = false;
    // The worker gets its next range first, so that it reads while this thread lays out.
    if (++range.next == range.end) range = ask(backlog.take());
    take(index, std::move(reading));
  }
}

}  // namespace octavo::parsing
