#include "queue/records.h"

#include <climits>
#include <utility>

#include "base/error.h"

namespace octavo::queue {
namespace {

enum class Type : uint8_t { task = 1, standing, removal, grouped_task, group, lease, session };

void put_number(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

void put_text(std::string& out, std::string_view text) {
  put_number(out, text.size());
  out += text;
}

bool is_bare(Stage stage) { return stage == Stage::fresh || stage == Stage::done; }

void put_standing(std::string& out, const Standing& standing) {
  put_number(out, static_cast<uint64_t>(standing.stage));
  if (is_bare(standing.stage)) return;
  put_number(out, standing.failures);
  put_number(out, standing.due.count());
  put_text(out, standing.cause);
  if (standing.stage == Stage::waiting) put_number(out, standing.lapses);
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
    const auto stage = static_cast<Stage>(number(static_cast<uint64_t>(Stage::waiting)));
    if (is_bare(stage)) return {stage};
    return {stage, count(), Time{number()}, std::string{text()},
            stage == Stage::waiting ? count() : 0};
  }

  TaskId id() {
    const TaskId id = number();
    if (id == 0) throw malformed();
    return id;
  }

  uint32_t word() { return static_cast<uint32_t>(number(UINT32_MAX)); }

 private:
  int count() { return static_cast<int>(number(INT_MAX - 1)); }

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
  std::string out = start(record.group == 0 ? Type::task : Type::grouped_task);
  out.reserve(16 + record.key.size() + record.payload.size());
  if (record.group != 0) put_number(out, record.group);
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

std::string encode(const GroupRecord& record) {
  std::string out = start(Type::group);
  put_number(out, record.number);
  put_number(out, static_cast<uint32_t>(record.priority));
  out += record.bytes;
  return out;
}

// Each id is stored as its step from the one before, which is mostly one byte.
std::string encode(const LeaseRecord& record) {
  std::string out = start(Type::lease);
  put_number(out, record.token);
  TaskId previous = 0;
  for (const TaskId id : record.ids)
    put_number(out, (id - std::exchange(previous, id)) & INT64_MAX);
  return out;
}

std::string encode(const SessionRecord& record) {
  std::string out = start(Type::session);
  for (const uint64_t number : {record.session, record.last_id, record.skipped}) {
    put_number(out, number);
  }
  return out;
}

Record decode(std::string_view bytes) {
  Fields fields{bytes};
  const uint64_t type = fields.number(UINT8_MAX);
  switch (static_cast<Type>(type)) {
    case Type::task:
      return TaskRecord{fields.id(), fields.standing(), fields.text(), fields.rest()};
    case Type::standing:
      return StandingRecord{fields.number(), fields.standing()};
    case Type::removal: {
      RemovalRecord record{fields.number(), fields.number()};
      while (!fields.rest().empty()) record.ids.push_back(fields.number());
      return record;
    }
    case Type::grouped_task: {
      const uint32_t group = fields.word();
      return TaskRecord{fields.id(), fields.standing(), fields.text(), fields.rest(), group};
    }
    case Type::group:
      return GroupRecord{fields.word(), static_cast<int32_t>(fields.word()), fields.rest()};
    case Type::lease: {
      LeaseRecord record{fields.number()};
      for (TaskId id = 0; !fields.rest().empty();) {
        id = (id + fields.number()) & INT64_MAX;
        record.ids.push_back(id);
      }
      return record;
    }
    case Type::session:
      return SessionRecord{fields.number(), fields.number(), fields.number()};
  }
  throw Error{Code::mismatch,
              concat("the queue's log holds a record of type ", type, ", from a later release"),
              "upgrade Octavo"};
}

}  // namespace octavo::queue
