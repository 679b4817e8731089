#include "app/otlp/settings.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <sstream>

#include "base/error.h"
#include "base/text.h"

namespace octavo::otlp {
namespace {

using std::chrono::milliseconds;

// Unset and empty are the same.
std::string value_of(const std::string& name) {
  const char* const value = std::getenv(name.c_str());
  return value == nullptr ? "" : trimmed(value);
}

std::string choice_of(const std::string& name) { return lower_case(value_of(name)); }

// The variable for traces, if it is set, else the one for every signal.
std::string exporter_variable(std::string_view suffix) {
  const std::string specific = concat("OTEL_EXPORTER_OTLP_TRACES_", suffix);
  return value_of(specific).empty() ? concat("OTEL_EXPORTER_OTLP_", suffix) : specific;
}

template <class Number>
Number number_of(const std::string& name, Number usual, Number least = 1, Number most = 1 << 30) {
  const std::string text = value_of(name);
  if (text.empty()) return usual;
  Number number = -1;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr == end && number >= least && number <= most) {
    return number;
  }
  warn(concat(name, " is ignored: it is no number in the allowed range"));
  return usual;
}

std::string percent_decoded(const std::string& text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    const char* const digits = text.data() + at + 1;
    unsigned char byte = 0;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return decoded;
}

// "key=value,other=two%20words". The values may be secrets, so a warning repeats none.
std::map<std::string, std::string> pairs_of(const std::string& name) {
  std::map<std::string, std::string> pairs;
  std::istringstream items{value_of(name)};
  for (std::string item; std::getline(items, item, ',');) {
    const size_t equals = item.find('=');
    const std::string key = trimmed(item.substr(0, equals));
    const std::string value = percent_decoded(trimmed(item.substr(equals + 1)));
    if (equals == std::string::npos || key.empty() ||
        (key + value).find_first_of("\r\n") != std::string::npos) {
      warn(concat("an item of ", name, " is ignored: it is not key=value on one line"));
    } else {
      pairs[key] = value;
    }
  }
  return pairs;
}

// Empty: no export.
std::string collector_url() {
  const std::string exporters = choice_of("OTEL_TRACES_EXPORTER");
  const bool is_named = exporters.find("otlp") != std::string::npos;
  if (choice_of("OTEL_SDK_DISABLED") == "true" || (!exporters.empty() && !is_named)) return {};
  std::string url = value_of("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT");
  if (!url.empty()) return url;
  url = value_of("OTEL_EXPORTER_OTLP_ENDPOINT");
  if (url.empty()) return is_named ? "http://localhost:4318/v1/traces" : "";
  return concat(url, url.ends_with('/') ? "" : "/", "v1/traces");
}

Sampler chosen_sampler() {
  constexpr std::string_view prefix = "parentbased_";
  const std::string name = choice_of("OTEL_TRACES_SAMPLER");
  const bool follows_parent = name.starts_with(prefix);
  const std::string rule = name.substr(follows_parent ? prefix.size() : 0);
  if (rule == "always_on") return {follows_parent, 1};
  if (rule == "always_off") return {follows_parent, 0};
  if (rule == "traceidratio") {
    return {follows_parent, number_of("OTEL_TRACES_SAMPLER_ARG", 1.0, 0.0, 1.0)};
  }
  if (!name.empty()) warn(concat("OTEL_TRACES_SAMPLER is ignored: there is no sampler ", name));
  return {};
}

}  // namespace

std::optional<Settings> settings_from_environment() {
  const std::string url = collector_url();
  if (url.empty()) return std::nullopt;
  const std::string protocol_variable = exporter_variable("PROTOCOL");
  if (const std::string name = choice_of(protocol_variable);
      !name.empty() && name != "http/protobuf") {
    warn(concat("no traces are sent: ", protocol_variable, " is ", name,
                ", and Octavo speaks http/protobuf"));
    return std::nullopt;
  }
  Settings settings{
      .request = {.url = url,
                  .headers = {"Content-Type: application/x-protobuf", "Expect:"},
                  .timeout = milliseconds{number_of(exporter_variable("TIMEOUT"), 10'000)},
                  .trusted_certificates = value_of(exporter_variable("CERTIFICATE"))},
      .resource = pairs_of("OTEL_RESOURCE_ATTRIBUTES"),
      .sampler = chosen_sampler(),
      .delay = milliseconds{number_of("OTEL_BSP_SCHEDULE_DELAY", 5000)},
      .last_wait = milliseconds{number_of("OTEL_BSP_EXPORT_TIMEOUT", 500)},
      .max_batch_spans = static_cast<size_t>(number_of("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 2048)),
      .max_queued_spans = static_cast<size_t>(number_of("OTEL_BSP_MAX_QUEUE_SIZE", 16'384))};
  settings.max_batch_spans = std::min(settings.max_batch_spans, settings.max_queued_spans);
  for (const auto& [name, value] : pairs_of(exporter_variable("HEADERS"))) {
    settings.request.headers.push_back(concat(name, ": ", value));
  }
  if (const std::string name = value_of("OTEL_SERVICE_NAME"); !name.empty()) {
    settings.resource["service.name"] = name;
  }
  settings.resource.try_emplace("service.name", "octavo");
  settings.resource.try_emplace("service.version", OCTAVO_VERSION);
  return settings;
}

}  // namespace octavo::otlp
