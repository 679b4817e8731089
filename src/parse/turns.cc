#include "parse/turns.h"

namespace octavo::parsing {
namespace {

// After a change of turns the file is opened again and its fonts loaded, in some 10 ms.
constexpr std::chrono::milliseconds turn_length{1000};

}  // namespace

Turn::Turn(Turns& turns, std::chrono::milliseconds length)
    : turns_(&turns), end_(std::chrono::steady_clock::now() + length) {}

Turn::~Turn() {
  if (turns_ != nullptr) turns_->give_back();
}

bool Turn::is_over() const {
  return turns_ != nullptr && std::chrono::steady_clock::now() >= end_ && turns_->waiting() > 0;
}

Turn Turns::take(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  const auto place = line_.emplace(line_.end());
  const bool served = place->wait(lock, stop, [&] { return free_ > 0 && place == line_.begin(); });
  line_.erase(place);
  Turn turn = served ? give(turn_length) : Turn{};
  wake_next();
  return turn;
}

Turn Turns::take_if_free() {
  const std::lock_guard lock{mutex_};
  return has_spare() ? give(turn_length) : Turn{};
}

Turn Turns::take_spare(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  return spare_.wait(lock, stop, [&] { return has_spare(); }) ? give({}) : Turn{};
}

size_t Turns::waiting() const {
  const std::lock_guard lock{mutex_};
  return line_.size();
}

Turn Turns::give(std::chrono::milliseconds length) {
  --free_;
  return {*this, length};
}

void Turns::give_back() {
  const std::lock_guard lock{mutex_};
  ++free_;
  wake_next();
}

void Turns::wake_next() {
  if (free_ > 0) (line_.empty() ? spare_ : line_.front()).notify_all();
}

}  // namespace octavo::parsing
