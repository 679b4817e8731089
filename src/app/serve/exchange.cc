#include "app/serve/exchange.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "app/otlp/export.h"
#include "app/serve/log.h"
#include "app/serve/metrics.h"
#include "base/text.h"

namespace octavo::serving {
namespace {

using Phase = Client::Phase;

constexpr size_t piece_bytes = 64 << 10;
constexpr uint64_t max_linger_past_limit_bytes = 4 << 20;

Texts values_of(MHD_Connection* connection, MHD_ValueKind kind) {
  const auto keep = [](void* all, MHD_ValueKind its_kind, const char* key, size_t key_bytes,
                       const char* value, size_t value_bytes) {
    const std::string name{key, key_bytes};
    std::string& text =
        (*static_cast<Texts*>(all))[its_kind == MHD_HEADER_KIND ? lower_case(name) : name];
    if (!text.empty()) text += ',';
    if (value != nullptr) text.append(value, value_bytes);
    return MHD_YES;
  };
  Texts values;
  mhd().get_connection_values_n(connection, kind, keep, &values);
  return values;
}

// A client may send any word as its method, and logs take none of a client's words.
std::string_view known_method(std::string_view method) {
  constexpr std::array<std::string_view, 7> known = {"GET",    "HEAD",  "POST",   "PUT",
                                                     "DELETE", "PATCH", "OPTIONS"};
  const auto* const found = std::ranges::find(known, method);
  return found == known.end() ? "_OTHER" : *found;
}

}  // namespace

std::string closing_answer(const Failure& failure, std::string_view path) {
  const Response response = failure_response(failure, path);
  std::string text = fmt::format(
      "HTTP/1.1 {} {}\r\nConnection: close\r\nContent-Type: {}\r\nContent-Length: {}\r\n",
      response.status, mhd().get_reason_phrase_for(response.status), response.type,
      response.body.size());
  for (const auto& [name, value] : response.headers) text += concat(name, ": ", value, "\r\n");
  return concat(text, "\r\n", response.body);
}

Exchange::Exchange(const Front& front, MHD_Connection* connection, Client& client,
                   const char* method, const char* path)
    : front_(front),
      connection_(connection),
      client_(client),
      request_{.method = method,
               .path = path,
               .headers = values_of(connection, MHD_HEADER_KIND),
               .query = values_of(connection, MHD_GET_ARGUMENT_KIND),
               .stop = client.begin_request()},
      name_(known_method(method)) {
  try {
    route_ = &front.gate.find_route(request_);
    name_ += concat(' ', route_->path);
  } catch (const Failure& failure) {
    failure_ = failure;
  }
  span_.emplace(name_, otlp::join_trace(request_.header("traceparent")));
  span_->set("http.request.method", known_method(method));
  if (route_ != nullptr) span_->set("http.route", route_->path);
}

MHD_Result Exchange::take_headers() {
  try {
    if (route_ != nullptr) {
      front_.gate.check_caller(*route_, request_);
      upload_.emplace(connection_, route_->body, front_.max_upload_mb, request_);
      work_ticket_ = front_.gate.admit(*route_);
    }
  } catch (...) {
    failure_ = current_failure();
  }
  // An answer at this point costs the connection, so it is given only to be spared a body.
  is_body_unread_ = failure_ && announced_bytes(request_) != 0;
  return is_body_unread_ ? answer() : MHD_YES;
}

MHD_Result Exchange::take_body(std::string_view piece) {
  try {
    client_.moved(piece.size());
    if (!failure_) upload_->add(piece);
    return MHD_YES;
  } catch (...) {
    failure_ = current_failure();
  }
  client_.enter(Phase::downloading);
  report(failure_->status);
  client_.interject(closing_answer(*failure_, request_.path));
  client_.linger(bytes_to_linger());
  return MHD_NO;
}

MHD_Result Exchange::answer() {
  client_.enter(Phase::waiting_for_us);
  if (!failure_) {
    try {
      const TraceScope scope{span_->context()};
      upload_->finish();
      return send(route_->answer(request_));
    } catch (...) {
      failure_ = current_failure();
    }
  }
  return send(failure_response(*failure_, request_.path));
}

MHD_Result Exchange::send(Response response) {
  response_ = std::move(response);
  if (!response_.more) request_.pdf.reset();
  const auto read = [](void* self, uint64_t /*position*/, char* buffer, size_t size_bytes) {
    return static_cast<Exchange*>(self)->fill(buffer, size_bytes);
  };
  const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> queued{
      mhd().create_response_from_callback(response_.more ? MHD_SIZE_UNKNOWN : response_.body.size(),
                                          piece_bytes, read, this, nullptr),
      mhd().destroy_response};
  if (!queued) return MHD_NO;
  response_.headers["Content-Type"] = response_.type;
  response_.headers["X-Content-Type-Options"] = "nosniff";
  for (const auto& [name, value] : response_.headers) {
    mhd().add_response_header(queued.get(), name.c_str(), value.c_str());
  }
  client_.enter(Phase::downloading);
  return mhd().queue_response(connection_, response_.status, queued.get());
}

ssize_t Exchange::fill(char* buffer, size_t size_bytes) {
  if (sent_bytes_ == response_.body.size() && response_.more) fetch_more();
  const size_t copied = response_.body.copy(buffer, size_bytes, sent_bytes_);
  sent_bytes_ += copied;
  client_.moved(copied);
  // Before the client has the end, so that its next request finds this one counted and gone.
  if (sent_bytes_ == response_.body.size() && !response_.more) {
    report(failure_ ? failure_->status : response_.status);
  }
  return copied > 0 ? static_cast<ssize_t>(copied) : MHD_CONTENT_READER_END_OF_STREAM;
}

void Exchange::fetch_more() {
  client_.enter(Phase::waiting_for_us);
  try {
    response_.body = response_.more();
  } catch (...) {
    failure_ = current_failure();
    response_.body = failure_response(*failure_, request_.path).body;
  }
  if (failure_ || response_.body.empty()) response_.more = nullptr;
  sent_bytes_ = 0;
  client_.enter(Phase::downloading);
}

void Exchange::end(bool was_whole) {
  client_.end_request();
  response_.more = nullptr;  // Waits for the work behind it, which has just been cancelled.
  report(was_whole ? response_.status : client_.has_timed_out() ? 408 : client_gone);
  exchange_ticket_.reset();
  if (was_whole && is_body_unread_) client_.linger(bytes_to_linger());
}

uint64_t Exchange::bytes_to_linger() const {
  return max_linger_past_limit_bytes +
         (failure_->status == 413 ? 0 : static_cast<uint64_t>(front_.max_upload_mb) << 20);
}

void Exchange::report(int status) {
  if (!span_) return;
  work_ticket_.reset();
  const std::chrono::duration<double> taken = Clock::now() - start_;
  const std::string route = route_ != nullptr ? route_->path : "other";
  front_.metrics.count_request(route, status, taken.count());

  const TraceContext trace = span_->context();
  const bool is_our_fault = status >= 500 && failure_;
  span_->set("http.response.status_code", status);
  if (is_our_fault) span_->set("error.type", failure_->code);
  span_.reset();

  std::vector<LogField> fields = {
      {"status", status},
      {"duration_ms", static_cast<int64_t>(1000 * taken.count())},
      {"trace_id", fmt::format("{:016x}{:016x}", trace.trace_high, trace.trace_low)}};
  if (failure_) fields.push_back({"code", failure_->code});
  // The cause of a client's own fault may quote what it sent.
  if (is_our_fault) fields.push_back({"cause", failure_->what()});
  log(is_our_fault ? "error" : "info", name_, fields);
}

}  // namespace octavo::serving
