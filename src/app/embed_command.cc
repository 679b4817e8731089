#include <fmt/core.h>

#include <chrono>
#include <nlohmann/json.hpp>

#include "app/commands.h"
#include "app/output.h"
#include "base/error.h"
#include "base/files.h"
#include "ingest/npy.h"

namespace octavo::app {
namespace {

// Texts between two steps of the bar. A GPU needs many to stay busy.
constexpr size_t cpu_step = 256;
constexpr size_t gpu_step = 32768;

std::string text_in(std::string_view line, const std::string& place) {
  const std::string remedy = R"(write each line as {"text": "..."}, in UTF-8)";
  try {
    const auto json = nlohmann::json::parse(line);
    const auto& text = json.contains("text") ? json["text"] : json;
    if (text.is_string()) return text;
    throw Error{Code::damaged, concat(place, " has no string under \"text\""), remedy};
  } catch (const nlohmann::json::exception& failure) {
    throw Error{Code::damaged, concat(place, " is not JSON: ", failure.what()), remedy};
  }
}

// Blank lines are no texts.
std::vector<std::string> read_texts(const fs::path& path) {
  const std::string bytes = read_file(path == "-" ? "/dev/stdin" : path);
  std::vector<std::string> texts;
  size_t number = 1;
  for (size_t begin = 0, end = 0; begin < bytes.size(); begin = end + 1, ++number) {
    end = std::min(bytes.find('\n', begin), bytes.size());
    const std::string_view line = std::string_view{bytes}.substr(begin, end - begin);
    if (line.find_first_not_of(" \t\r\xEF\xBB\xBF") == std::string_view::npos) continue;
    texts.push_back(text_in(line, concat(path, ", line ", number, ",")));
  }
  return texts;
}

void write_vectors(std::span<const std::string> texts, const Encoder& encoder, File& file,
                   const std::stop_token& stop) {
  file.write(ingestion::npy_header(texts.size(), encoder.dimension()));
  const size_t step = encoder.device() == Device::cuda ? gpu_step : cpu_step;
  for (size_t done = 0; done < texts.size(); done += step) {
    progress_bar().show(1.0 * done / texts.size(), concat(done, " of ", texts.size(), " texts"));
    const auto some = texts.subspan(done, std::min(step, texts.size() - done));
    file.write(ingestion::bytes_of(encoder.encode(some, stop)));
  }
}

}  // namespace

int run(const EmbedCommand& command, const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  if (std::error_code ignored; fs::equivalent(command.texts, command.vectors, ignored)) {
    throw Error{Code::invalid_argument, "the vectors would overwrite the texts"};
  }
  const std::vector<std::string> texts = read_texts(command.texts);
  EncoderOptions options = command.options;
  options.on_download = show_downloads();
  const Encoder encoder{options, stop};
  write_whole(command.vectors, [&](File& file) { write_vectors(texts, encoder, file, stop); });

  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  progress_bar().clear();
  progress_bar().print(fmt::format("Embedded {} in {:.1f} s on the {}.",
                                   counted(std::ssize(texts), "text"), took.count(),
                                   encoder.device() == Device::cuda ? "GPU" : "CPU"));
  return exit_ok;
}

}  // namespace octavo::app
