// What the command line can ask for. Each `run` returns the exit status, or throws.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "octavo/encoder.h"
#include "octavo/ingest.h"

namespace octavo::app {

inline constexpr int exit_ok = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;

struct IngestCommand {
  std::vector<std::filesystem::path> paths;
  std::filesystem::path out;
  IngestOptions options;
  std::string scheduler;
};

struct SearchCommand {
  std::filesystem::path out;
  std::string query;
  int k = 5;
  bool json = false;
};

struct StatusCommand {
  std::filesystem::path out;
};

struct ParseCommand {
  std::vector<std::filesystem::path> paths;
  std::filesystem::path folder;  // Empty: standard output.
  std::string format = "md";
  bool page_markers = false;
  bool debug = false;
  int jobs = 0;
  std::map<std::string, std::string> parsing;
};

struct EmbedCommand {
  std::filesystem::path texts;
  std::filesystem::path vectors;
  EncoderOptions options;
};

struct ServeCommand {
  std::string host = "127.0.0.1";
  int port = 3002;
  std::filesystem::path index;  // Empty: none.
  std::string model;            // Empty: the index's, else the default.
  Device device = Device::automatic;
  std::optional<Precision> precision;  // Empty: the index's, else floating.
  int jobs = 0;
  std::string api_key;
  bool no_api_key = false;
  int max_upload_mb = 250;
  int max_requests = 128;
  int client_timeout_s = 30;
  std::string log_format = "text";
  std::map<std::string, std::string> parsing;
};

struct PullCommand {
  std::string model;
};

struct ListModelsCommand {};

struct QueueStatsCommand {
  std::filesystem::path folder;
};

struct QueueDeadCommand {
  std::filesystem::path folder;
};

struct QueueRetryCommand {
  std::filesystem::path folder;
  std::vector<uint64_t> ids;  // Empty: all dead letters.
};

struct InfoCommand {};

int run(const IngestCommand& command, const std::stop_token& stop);
int run(const SearchCommand& command, const std::stop_token& stop);
int run(const StatusCommand& command, const std::stop_token& stop);
int run(const ParseCommand& command, const std::stop_token& stop);
int run(const EmbedCommand& command, const std::stop_token& stop);
int run(const ServeCommand& command, const std::stop_token& stop);
int run(const PullCommand& command, const std::stop_token& stop);
int run(const ListModelsCommand& command, const std::stop_token& stop);
int run(const QueueStatsCommand& command, const std::stop_token& stop);
int run(const QueueDeadCommand& command, const std::stop_token& stop);
int run(const QueueRetryCommand& command, const std::stop_token& stop);
int run(const InfoCommand& command, const std::stop_token& stop);

struct Invocation {
  std::variant<IngestCommand, SearchCommand, StatusCommand, ParseCommand, EmbedCommand,
               ServeCommand, PullCommand, QueueStatsCommand, QueueDeadCommand, QueueRetryCommand,
               InfoCommand, ListModelsCommand>
      command;
  std::filesystem::path trace;  // Empty: none.
};

// Empty when the arguments asked for help, completion or the version, which has then been printed.
// Wrong usage is Code::invalid_argument.
std::optional<Invocation> read_arguments(int argc, char** argv);

}  // namespace octavo::app
