// octavo-pdf-worker: the only process in which PDFium runs. See parse/protocol.h.
#include <cstdio>
#include <functional>
#include <optional>

#include "base/process.h"
#include "parse/wire.h"
#include "parse/worker/page.h"
#include "parse/worker/summary.h"

namespace octavo::parsing {
namespace {

class Server {
 public:
  void run() {
    set_span_sink([this](SpanRecord span) { spans_.records.push_back(std::move(span)); });
    const ReadText ppocr = std::bind_front(&Server::have_read, this);
    Descriptor attached;
    while (const std::optional<Request> next = next_request(attached)) {
      const Request& request = *next;
      if (const auto* pages = std::get_if<ReadPages>(&request)) {
        for (const PageJob& job : pages->jobs) {
          answer([&] { return read_page(current_file(), job, options_, ppocr); });
        }
      } else if (const auto* options = std::get_if<OpenFile>(&request)) {
        options_ = *options;
        descriptor_ = std::move(attached);
        file_.reset();
        answer([&] {
          const TraceSpan span{"parse.load"};
          return summarise(current_file(), options_);
        });
      } else {
        file_.reset();
        descriptor_ = {};
      }
    }
  }

 private:
  // Opened afresh now and then, so that memory does not grow with the file.
  PdfFile& current_file() {
    if (file_ && !file_->is_worth_reopening()) return *file_;
    return file_.emplace(descriptor_, options_.password);
  }

  // Nothing once the library has gone.
  std::optional<Request> next_request(Descriptor& attached) {
    wire::Length length = 0;
    if (!receive(reinterpret_cast<char*>(&length), sizeof length, attached)) return {};
    std::string body(length, '\0');
    if (!receive(body.data(), length, attached)) return {};
    return wire::Reader::message<Request>(body);
  }

  ocr::Reading have_read(const Raster& raster, float scale) {
    socket_.send(wire::Writer::message(Reply{Scan{raster, scale}}));
    Descriptor unused;
    return std::get<ocr::Reading>(next_request(unused).value_or(ocr::Reading{}));
  }

  bool receive(char* buffer, size_t size_bytes, Descriptor& attached) {
    for (size_t filled = 0; filled < size_bytes;) {
      const size_t got = socket_.receive(buffer + filled, size_bytes - filled, &attached);
      if (got == 0) return false;
      filled += got;
    }
    return true;
  }

  template <class Work>
  void answer(Work work) {
    const TraceScope scope{options_.trace};
    Reply reply;
    try {
      reply = work();
    } catch (const Error& error) {
      reply = Refusal{error.code(), error.cause(), error.remedy()};
    }
    std::string bytes = wire::Writer::message(reply);
    if (!spans_.records.empty()) {
      bytes.insert(0, wire::Writer::message(Reply{std::exchange(spans_, {})}));
    }
    socket_.send(bytes);
  }

  Socket socket_ = connect_to_parent();
  OpenFile options_;
  Spans spans_;
  Descriptor descriptor_;
  std::optional<PdfFile> file_;
};

}  // namespace
}  // namespace octavo::parsing

int main() {
  try {
    octavo::parsing::Server server;
    octavo::parsing::pdfium::FPDF_InitLibrary();
    server.run();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "octavo-pdf-worker: %s\n", error.what());
    return 2;
  }
}
