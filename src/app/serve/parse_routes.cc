// POST /parse.
#include <condition_variable>
#include <mutex>
#include <thread>

#include "app/serve/documents.h"
#include "app/serve/json.h"
#include "base/trace.h"
#include "parse/render/images.h"

namespace octavo::serving {
namespace {

constexpr std::string_view json_type = "application/json";
constexpr std::string_view lines_type = "application/x-ndjson";
constexpr std::string_view markdown_type = "text/markdown";
constexpr std::string_view html_type = "text/html";

// The server keeps no files, so a figure's path is the figure itself.
void embed_images(Document& document) {
  for (Block& block : document.blocks) {
    if (!block.image.empty()) block.image_path = parsing::png_url(block.image);
  }
}

// JSON escapes the line feeds in its texts, so those that are left are only its layout.
std::string envelope_line(const Document& document) {
  std::string json = to_json(document);
  std::erase(json, '\n');
  return success(json).body;
}

Response render(Document document, std::string_view type, const RenderOptions& options) {
  const TraceSpan span{"render", std::ssize(document.pages)};
  Response response{.type = concat(type, type.starts_with("text/") ? "; charset=utf-8" : ""),
                    .headers = {{"Octavo-Warnings", concat(document.warnings.size())}}};
  if (type == html_type) {
    response.body = to_html(document, options);
    response.headers["Content-Security-Policy"] =
        "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
  } else {
    embed_images(document);
    response.body =
        type == markdown_type ? to_markdown(document, options) : envelope_line(document);
  }
  return response;
}

// Parses on a thread of its own and never waits for the client, who would else hold up a worker.
class PageStream {
 public:
  PageStream(Service& service, const Request& request, const ParseOptions& options)
      : thread_([&, options, trace = current_trace()] {
          const TraceScope scope{trace};
          run(service, request, options);
        }) {}

  // The lines that have come since the last call, or none after the last.
  std::string next() {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return ended_ || !lines_.empty(); });
    if (lines_.empty() && failure_) std::rethrow_exception(failure_);
    return std::exchange(lines_, {});
  }

 private:
  void run(Service& service, const Request& request, const ParseOptions& options) {
    const auto add_page = [this](const Document& page) {
      add(JsonObject{envelope_line(page)}.raw("partial", "true").finish() + '\n');
    };
    std::exception_ptr failure;
    try {
      Document whole =
          parse_in_turn(service, *request.pdf, options, request.stop, {.on_page = add_page});
      add(render(std::move(whole), json_type, {}).body);
    } catch (...) {
      failure = std::current_exception();
    }
    const std::lock_guard lock{mutex_};
    failure_ = failure;
    ended_ = true;
    changed_.notify_one();
  }

  void add(std::string_view line) {
    const std::lock_guard lock{mutex_};
    lines_ += line;
    changed_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string lines_;
  bool ended_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;
};

Response parse(Service& service, const Request& request) {
  const DocumentOptions options = options_of(service, request);
  const std::string_view type =
      request.preferred_type({json_type, markdown_type, html_type, lines_type});
  if (type != lines_type) {
    return render(parse_in_turn(service, *request.pdf, options.parsing, request.stop), type,
                  options.rendering);
  }
  const auto stream = std::make_shared<PageStream>(service, request, options.parsing);
  // The status waits for the first page, so that a file that does not open gets its own.
  return {.body = stream->next(), .type = std::string{lines_type}, .more = [stream] {
            return stream->next();
          }};
}

}  // namespace

void add_parse_routes(Service& service, Routes& routes) {
  routes.push_back({.method = "POST",
                    .path = "/parse",
                    .body = Body::pdf,
                    .answer = std::bind_front(parse, std::ref(service))});
}

}  // namespace octavo::serving
