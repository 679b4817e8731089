// What a person at a terminal sees of long work.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

namespace octavo {

// `text` with each control character as a space, so that a file's name or contents can neither
// break a line nor command the terminal.
std::string printable(std::string_view text);

// "1,234".
std::string number_text(int64_t number);

// "1 page", "1,234 pages".
std::string counted(int64_t number, std::string_view noun);

// "8 s", "3 min 05 s", "2 h 10 min".
std::string duration_text(double seconds);

// One line on standard error that redraws itself, when that is a terminal. Thread-safe.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  // May be called at any rate. `share` runs from 0 to 1.
  void show(double share, std::string_view label);
  void show_download(std::string_view file, uint64_t done_bytes, uint64_t total_bytes);

  // Removes the bar until the next show.
  void clear();

  // Writes a line that stays, above the bar, whether or not there is a terminal.
  void print(std::string_view line);

 private:
  void draw(std::string line);

  const bool on_terminal_;
  std::mutex mutex_;
  std::string shown_;
  std::chrono::steady_clock::time_point drawn_at_;
};

}  // namespace octavo
