#include "base/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include "base/error.h"

namespace octavo {
namespace {

constexpr std::chrono::milliseconds redraw_period{100};
constexpr int bar_columns = 16;
constexpr std::string_view erase_line = "\r\x1b[K";

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void write_error(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (safe.ends_with('\xC2') && byte >= 0x80 && byte < 0xA0) {
      safe.back() = ' ';  // U+0080 to U+009F.
    } else {
      safe += byte < 0x20 || byte == 0x7F ? ' ' : letter;
    }
  }
  return safe;
}

std::string number_text(int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, 1, ',');
  return digits;
}

std::string counted(int64_t number, std::string_view noun) {
  return concat(number_text(number), " ", noun, number == 1 ? "" : "s");
}

std::string duration_text(double seconds) {
  const auto two_digits = [](int64_t number) { return concat(number < 10 ? "0" : "", number); };
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return concat(whole, " s");
  if (whole < 3600) return concat(whole / 60, " min ", two_digits(whole % 60), " s");
  return concat(whole / 3600, " h ", two_digits(whole / 60 % 60), " min");
}

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(double share, std::string_view label) {
  if (!on_terminal_) return;
  const std::lock_guard lock{mutex_};
  const auto now = std::chrono::steady_clock::now();
  if (!shown_.empty() && share < 1 && now - drawn_at_ < redraw_period) return;
  drawn_at_ = now;
  const int percent = static_cast<int>(100 * std::clamp(share, 0.0, 1.0));
  std::string bar(percent * bar_columns / 100, '#');
  bar.resize(bar_columns, '.');
  // A line that wrapped could not be erased.
  draw(concat("[", bar, "] ", percent, "% ", printable(label)).substr(0, terminal_columns() - 1));
}

void ProgressBar::show_download(std::string_view file, uint64_t done_bytes, uint64_t total_bytes) {
  constexpr uint64_t megabyte = 1'000'000;
  show(total_bytes > 0 ? static_cast<double>(done_bytes) / static_cast<double>(total_bytes) : 0,
       concat("downloading ", file, ", ", done_bytes / megabyte, " of ", total_bytes / megabyte,
              " MB"));
}

void ProgressBar::clear() {
  const std::lock_guard lock{mutex_};
  if (!shown_.empty()) draw("");
}

void ProgressBar::print(std::string_view line) {
  const std::lock_guard lock{mutex_};
  write_error(concat(shown_.empty() ? "" : erase_line, printable(line), "\n", shown_));
}

void ProgressBar::draw(std::string line) {
  shown_ = std::move(line);
  write_error(concat(erase_line, shown_));
}

}  // namespace octavo
