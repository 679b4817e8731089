// The field numbers are those of opentelemetry-proto's trace.proto and common.proto.
#include "app/otlp/message.h"

#include <algorithm>
#include <chrono>

namespace octavo::otlp {
namespace {

class Message {
 public:
  Message& number(int field, uint64_t value) {
    varint(field << 3);
    varint(value);
    return *this;
  }

  Message& fixed64(int field, uint64_t value) {
    varint(field << 3 | 1);
    for (int shift = 0; shift < 64; shift += 8) bytes_ += static_cast<char>(value >> shift);
    return *this;
  }

  Message& bytes(int field, std::string_view value) {
    varint(field << 3 | 2);
    varint(value.size());
    bytes_ += value;
    return *this;
  }

  Message& message(int field, const Message& value) { return bytes(field, value.bytes_); }

  std::string take() { return std::move(bytes_); }

 private:
  void varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
  }

  std::string bytes_;
};

std::string big_endian(uint64_t id) {
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(id >> shift);
  return bytes;
}

Message key_value(std::string_view key, std::string_view text) {
  return Message{}.bytes(1, key).message(2, Message{}.bytes(1, text));
}

Message key_value(std::string_view key, int64_t number) {
  return Message{}.bytes(1, key).message(2, Message{}.number(3, number));
}

Message span_message(const SpanRecord& span, int64_t steady_to_unix_ns) {
  constexpr int internal_kind = 1;
  constexpr int server_kind = 2;
  constexpr int error_status = 2;
  const auto has = [&](std::string_view key) {
    return std::ranges::count(span.attributes, key, &SpanAttribute::key) > 0;
  };
  Message message;
  message.bytes(1, big_endian(span.context.trace_high) + big_endian(span.context.trace_low))
      .bytes(2, big_endian(span.context.span));
  if (span.parent != 0) message.bytes(4, big_endian(span.parent));
  message.bytes(5, span.name)
      .number(6, has("http.request.method") ? server_kind : internal_kind)
      .fixed64(7, span.start_ns + steady_to_unix_ns)
      .fixed64(8, span.end_ns + steady_to_unix_ns)
      .message(9, key_value("process.pid", span.process));
  for (const auto& [key, text, number] : span.attributes) {
    message.message(9, text.empty() ? key_value(key, number) : key_value(key, text));
  }
  if (has("error.type")) message.message(15, Message{}.number(3, error_status));
  return message;
}

}  // namespace

std::string export_request(const std::map<std::string, std::string>& resource,
                           std::span<const SpanRecord> spans) {
  using namespace std::chrono;
  const nanoseconds steady_to_unix =
      system_clock::now().time_since_epoch() - steady_clock::now().time_since_epoch();
  Message attributes;
  for (const auto& [key, text] : resource) attributes.message(1, key_value(key, text));
  Message scope_spans;
  scope_spans.message(1, Message{}.bytes(1, "octavo").bytes(2, OCTAVO_VERSION));
  for (const SpanRecord& span : spans) {
    scope_spans.message(2, span_message(span, steady_to_unix.count()));
  }
  return Message{}.message(1, Message{}.message(1, attributes).message(2, scope_spans)).take();
}

}  // namespace octavo::otlp
