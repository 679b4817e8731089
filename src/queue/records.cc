#include "queue/records.h"

#include <climits>

#include "base/error.h"

namespace octavo::queue {
namespace {

enum class Type : uint8_t { task = 1, standing = 2, removal = 3 };

void put_number(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

void put_text(std::string& out, std::string_view text) {
  put_number(out, text.size());
  out += text;
}

void put_standing(std::string& out, const Standing& standing) {
  put_number(out, static_cast<uint64_t>(standing.stage));
  if (standing.stage == Stage::fresh) return;
  put_number(out, standing.failures);
  put_number(out, standing.due.count());
  put_text(out, standing.cause);
}

std::string start(Type type) { return {static_cast<char>(type)}; }

class Fields {
 public:
  explicit Fields(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  uint64_t number(uint64_t limit = INT64_MAX) {
    uint64_t value = 0;
    for (int shift = 0; shift < 63; shift += 7) {
      const auto byte = static_cast<uint8_t>(take(1).front());
      value |= uint64_t{byte & 0x7fU} << shift;
      if (value > limit) break;
      if (byte < 0x80) return value;
    }
    throw malformed();
  }

  std::string_view text() { return take(number()); }

  Standing standing() {
    const auto stage = static_cast<Stage>(number(static_cast<uint64_t>(Stage::dead)));
    if (stage == Stage::fresh) return {};
    return {stage, static_cast<int>(number(INT_MAX - 1)), Time{number()}, std::string{text()}};
  }

 private:
  std::string_view take(size_t size_bytes) {
    if (size_bytes > rest_.size()) throw malformed();
    const std::string_view taken = rest_.substr(0, size_bytes);
    rest_.remove_prefix(size_bytes);
    return taken;
  }

  static Error malformed() { return {Code::damaged, "the queue's log holds a malformed record"}; }

  std::string_view rest_;
};

}  // namespace

std::string encode(const TaskRecord& record) {
  std::string out = start(Type::task);
  out.reserve(16 + record.key.size() + record.payload.size());
  put_number(out, record.id);
  put_standing(out, record.standing);
  put_text(out, record.key);
  out += record.payload;
  return out;
}

std::string encode(const StandingRecord& record) {
  std::string out = start(Type::standing);
  put_number(out, record.id);
  put_standing(out, record.standing);
  return out;
}

std::string encode(const RemovalRecord& record) {
  std::string out = start(Type::removal);
  put_number(out, record.last_id);
  put_number(out, record.dropped);
  for (const TaskId id : record.ids) put_number(out, id);
  return out;
}

Record decode(std::string_view bytes) {
  Fields fields{bytes};
  const uint64_t type = fields.number(UINT8_MAX);
  switch (static_cast<Type>(type)) {
    case Type::task:
      return TaskRecord{fields.number(), fields.standing(), fields.text(), fields.rest()};
    case Type::standing:
      return StandingRecord{fields.number(), fields.standing()};
    case Type::removal: {
      RemovalRecord record{fields.number(), fields.number()};
      while (!fields.rest().empty()) record.ids.push_back(fields.number());
      return record;
    }
  }
  throw Error{Code::mismatch,
              concat("the queue's log holds a record of type ", type, ", from a later release"),
              "upgrade Octavo"};
}

}  // namespace octavo::queue
