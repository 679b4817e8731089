// A fair share of the processors for each of many calls at once.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <list>
#include <mutex>
#include <stop_token>
#include <utility>

namespace octavo::parsing {

class Turns;

// The right to keep one worker busy. It ends with this object, which may be empty.
class Turn {
 public:
  Turn() = default;
  Turn(Turn&& other) noexcept : turns_(std::exchange(other.turns_, nullptr)), end_(other.end_) {}
  Turn& operator=(Turn other) noexcept {
    std::swap(turns_, other.turns_);
    end_ = other.end_;
    return *this;
  }
  ~Turn();

  explicit operator bool() const { return turns_ != nullptr; }

  // Whether it has had its time, and another call waits.
  bool is_over() const;

 private:
  friend class Turns;
  Turn(Turns& turns, std::chrono::milliseconds length);

  Turns* turns_ = nullptr;
  std::chrono::steady_clock::time_point end_;
};

// A fixed number of turns, given in the order of asking. A wait that is stopped gives an empty one.
class Turns {
 public:
  explicit Turns(int count) : free_(count) {}

  Turn take(const std::stop_token& stop);
  Turn take_if_free();

  // One that nobody in line wants. It is over as soon as somebody does.
  Turn take_spare(const std::stop_token& stop);

  size_t waiting() const;

 private:
  friend class Turn;
  bool has_spare() const { return free_ > 0 && line_.empty(); }
  Turn give(std::chrono::milliseconds length);
  void give_back();
  void wake_next();

  mutable std::mutex mutex_;
  int free_;
  std::list<std::condition_variable_any> line_;
  std::condition_variable_any spare_;
};

// A call opens its file on a quick turn, and reads a few pages on it too. Longer files go round on
// the other turns, so that no number of them holds up a short one.
struct Sharing {
  static constexpr size_t max_quick_pages = 4;

  explicit Sharing(int processors) : quick(processors), lengthy(processors) {}

  Turns quick;
  Turns lengthy;
};

}  // namespace octavo::parsing
