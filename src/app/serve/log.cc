#include "app/serve/log.h"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <ctime>

#include "app/serve/json.h"
#include "base/error.h"
#include "base/terminal.h"
#include "base/warnings.h"

namespace octavo::serving {
namespace {

std::atomic<bool> as_json = false;

std::string utc_now() {
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
  const std::time_t seconds = since_epoch / std::chrono::seconds{1};
  std::tm parts{};
  char text[32];
  std::strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &parts));
  return concat(text, '.',
                concat(1000 + since_epoch / std::chrono::milliseconds{1} % 1000).substr(1), 'Z');
}

}  // namespace

void log_as_json() {
  as_json = true;
  redirect_warnings([](std::string_view message) { log("warning", message); });
}

void log(std::string_view level, std::string_view message, const std::vector<LogField>& fields) {
  std::string line;
  if (as_json) {
    JsonObject json;
    json.text("time", utc_now()).text("level", level).text("message", message);
    for (const auto& [name, value] : fields) {
      const auto* text = std::get_if<std::string>(&value);
      text != nullptr ? json.text(name, *text) : json.number(name, std::get<int64_t>(value));
    }
    line = json.finish();
  } else {
    line = concat(utc_now(), ' ', level, ' ', message);
    for (const auto& [name, value] : fields) {
      std::visit([&](const auto& held) { line += concat(' ', name, '=', held); }, value);
    }
  }
  std::fputs((printable(line) + '\n').c_str(), stderr);
}

}  // namespace octavo::serving
