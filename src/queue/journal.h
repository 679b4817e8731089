// A log of tasks and its ledger, changed together. One thread at a time.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "queue/ledger.h"
#include "queue/log.h"

namespace octavo::queue {

enum class Leaving { done, dropped };

class Journal {
 public:
  // Shows `on_record` each stored record, once the ledger has it.
  Journal(std::unique_ptr<Storage> storage, const LogOptions& options,
          const std::function<void(const Record&)>& on_record = {});

  const Ledger& ledger() const { return ledger_; }
  Log& log() { return log_; }
  std::string read(Place place) { return log_.read(place.position, place.record_bytes); }

  void write_task(const TaskRecord& record);
  void write_group(const GroupRecord& record);
  void write_session(const SessionRecord& record);
  Position write_standing(TaskId id, Standing standing);

  // Passes over unknown ids, and returns how many were known.
  size_t remove(std::span<const TaskId> ids, Leaving leaving);

  // True if it discarded records.
  bool compact();

  // Syncs what these methods wrote. Records appended straight to the log cause no sync.
  void commit();

 private:
  Place append(const std::string& bytes);
  void write_removal(std::vector<TaskId> ids);
  bool is_wasteful() const;
  void rescue(std::string_view bytes, Position position);

  const uint32_t segment_bytes_;
  bool has_written_ = false;
  Ledger ledger_;  // Before the log, whose opening fills it.
  Log log_;
};

// Reads the folder of a local queue, and changes nothing.
QueueReport inspect(Storage& storage, size_t max_letters, Time now);

}  // namespace octavo::queue
