// Where each task lies in the log, in 16 bytes a task.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <utility>

#include "octavo/queue.h"
#include "queue/segment.h"

namespace octavo::queue {

// Of a task's or a group's newest record.
struct Place {
  Position position;
  uint32_t record_bytes : 31 = 0;  // No record is empty, so 0 stands for none.
  uint32_t is_result : 1 = 0;
  uint32_t group = 0;
};
static_assert(sizeof(Place) == 16);

// Ids come in runs, so they are kept in pages. A page goes with its last task.
class Index {
 public:
  const Place* find(TaskId id) const {
    const auto page = pages_.find(id / page_size);
    if (page == pages_.end()) return nullptr;
    const Place& place = page->second.places[id % page_size];
    return place.record_bytes == 0 ? nullptr : &place;
  }

  // Both return what was there before.
  Place set(TaskId id, Place place) {
    const bool is_newest = !pages_.empty() && pages_.rbegin()->first == id / page_size;
    Page& page = is_newest ? pages_.rbegin()->second : pages_[id / page_size];
    const Place old = std::exchange(page.places[id % page_size], place);
    const int added = int{place.record_bytes != 0} - int{old.record_bytes != 0};
    page.used += added;
    size_ += added;
    if (page.used == 0) pages_.erase(id / page_size);
    return old;
  }
  Place erase(TaskId id) { return find(id) == nullptr ? Place{} : set(id, {}); }

  // Calls visit(id, place) for the ids above `after`, in order, while it returns true.
  template <class Visit>
  void walk(TaskId after, Visit visit) const {
    for (auto page = pages_.lower_bound(after / page_size); page != pages_.end(); ++page) {
      TaskId id = page->first * page_size;
      for (const Place& place : page->second.places) {
        if (id > after && place.record_bytes != 0 && !visit(id, place)) return;
        ++id;
      }
    }
  }

  uint64_t size() const { return size_; }

 private:
  static constexpr size_t page_size = 256;

  struct Page {
    std::array<Place, page_size> places{};
    int used = 0;
  };

  std::map<TaskId, Page> pages_;
  uint64_t size_ = 0;
};

}  // namespace octavo::queue
