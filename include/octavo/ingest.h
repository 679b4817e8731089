// PDFs in, a folder of chunks and vectors out, and search over that folder. See docs/ingest.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "octavo/document.h"
#include "octavo/encoder.h"
#include "octavo/error.h"

namespace octavo {

struct PageBox {
  int page = 1;
  Box box;

  bool operator==(const PageBox&) const = default;
};

struct Chunk {
  std::string id;
  std::string text;    // Exactly what was embedded: the nearest headings, then the passage.
  std::string source;  // The file's path below the folder that was given, or its name.
  std::vector<int> pages;
  std::vector<std::string> headings;  // The outermost first.
  std::vector<PageBox> boxes;

  bool operator==(const Chunk&) const = default;
};

// A file that failed, or something to know about one that did not.
struct Problem {
  std::string source;
  std::string path;
  std::string code;  // An Error's or a Warning's.
  std::string cause;
};

// One run's work so far, or in all.
struct IngestReport {
  int64_t added = 0;      // Documents that were new or changed, and are now in the folder.
  int64_t unchanged = 0;  // Documents that were there already.
  int64_t failed = 0;
  int64_t waiting = 0;
  int64_t pages = 0;  // These three count what has been embedded.
  int64_t chunks = 0;
  int64_t tokens = 0;
  double seconds = 0;
  double share_done = 0;              // An estimate, from 0 to 1.
  Device device = Device::automatic;  // Stays automatic when there was nothing to embed.
  int64_t reused = 0;  // Of those added, renamed files and duplicates, which were not embedded.
  int64_t pruned = 0;
};

// Which documents are dropped because their files are gone. Later releases may append values.
enum class Prune {
  none,
  safe,   // Those that lay among the paths given, unless it looks as if a mount is missing.
  force,  // All.
};

struct IngestOptions {
  std::string model;  // Empty: the one that the folder was made with, else default_model.
  Device device = Device::automatic;
  int jobs = 0;  // For all stages together; 0 is every processor that the process may use.

  // The parser's options by the names of their flags: {{"pages", "1-3"}}. Those left out are as the
  // folder records them.
  std::map<std::string, std::string> parsing;

  // All are called on the thread that called ingest.
  DownloadProgress on_download;
  std::function<void(const IngestReport&)> on_progress;
  std::function<void(const Problem&)> on_failure;
  std::function<void(const Problem&)> on_warning;

  // These four, where left out, are as the folder records them.
  std::optional<int> chunk_tokens;  // In a new folder, as many as the model reads.
  std::optional<int> overlap;       // The tokens that a chunk repeats of the one before it.
  std::optional<Precision> precision;
  std::string keep;  // "md" or "json": saves the parsed documents in OUT/parsed.

  Prune prune = Prune::none;
};

// Adds to `out` each PDF among or below `paths` that it lacks, or the JSON of one. A file that
// fails is reported and the rest go on; what stops the whole run is thrown. After any stop, the
// same call carries on.
IngestReport ingest(std::span<const std::filesystem::path> paths, const std::filesystem::path& out,
                    const IngestOptions& options = {}, const std::stop_token& stop = {});

struct Hit {
  Chunk chunk;
  float score = 0;  // The cosine to the query.
};

// The `k` chunks nearest to `query`, best first, by an exact scan with the folder's own model.
// That model stays loaded for the next call.
std::vector<Hit> search(const std::filesystem::path& out, std::string_view query, int k = 5,
                        const DownloadProgress& on_download = {}, const std::stop_token& stop = {});

}  // namespace octavo
