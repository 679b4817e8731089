#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "base/error.h"
#include "base/threads.h"
#include "base/trace.h"
#include "ingest/cosine.h"
#include "ingest/settings.h"
#include "ingest/snapshot.h"
#include "octavo/ingest.h"

namespace octavo {
namespace {

using namespace ingestion;

constexpr size_t rows_per_stretch = 4096;

struct Candidate {
  float score;
  size_t part;
  size_t row;

  // The better one is the lesser. Of equal scores, the earlier row is.
  bool operator<(const Candidate& other) const {
    return std::tie(other.score, part, row) < std::tie(score, other.part, other.row);
  }
};

// `best` is a heap with its worst on top.
void offer(const Candidate& candidate, size_t k, std::vector<Candidate>& best) {
  if (best.size() == k) {
    if (!(candidate < best.front())) return;
    std::pop_heap(best.begin(), best.end());
    best.pop_back();
  }
  best.push_back(candidate);
  std::push_heap(best.begin(), best.end());
}

std::vector<Candidate> nearest(const Snapshot& snapshot, std::span<const float> query, size_t k) {
  const TraceSpan span{"scan", snapshot.manifest.totals.chunks};
  struct Stretch {
    size_t part;
    size_t first_row;
    size_t rows;
  };
  std::vector<Stretch> stretches;
  for (size_t part = 0; part < snapshot.parts.size(); ++part) {
    const size_t rows = snapshot.manifest.parts[part].rows;
    for (size_t row = 0; row < rows; row += rows_per_stretch) {
      stretches.push_back({part, row, std::min(rows_per_stretch, rows - row)});
    }
  }

  const int threads = thread_budget();
  std::vector<std::vector<Candidate>> best_by_lane(threads);
  parallel_for(stretches.size(), threads, [&](size_t index, int lane) {
    const auto [part, first_row, rows] = stretches[index];
    std::array<float, rows_per_stretch> scores;
    const std::span vectors = snapshot.parts[part].vectors();
    cosines(query, vectors.subspan(first_row * query.size(), rows * query.size()), scores.data());
    for (size_t row = 0; row < rows; ++row) {
      offer({scores[row], part, first_row + row}, k, best_by_lane[lane]);
    }
  });

  std::vector<Candidate> best;
  for (const std::vector<Candidate>& some : best_by_lane) {
    for (const Candidate& candidate : some) offer(candidate, k, best);
  }
  std::sort_heap(best.begin(), best.end());
  return best;
}

// One query is too little work for a GPU to repay its start.
std::shared_ptr<const Encoder> encoder_for(const Settings& settings,
                                           const DownloadProgress& on_download,
                                           const std::stop_token& stop) {
  static std::mutex mutex;
  static std::shared_ptr<const Encoder> latest;
  {
    const std::lock_guard lock{mutex};
    if (latest && latest->revision() == settings.revision) return latest;
  }
  const auto encoder = std::make_shared<const Encoder>(load_recorded({.model = settings.model,
                                                                      .revision = settings.revision,
                                                                      .device = Device::cpu,
                                                                      .on_download = on_download},
                                                                     stop));
  const std::lock_guard lock{mutex};
  return latest = encoder;
}

}  // namespace

std::vector<Hit> search(const fs::path& out, std::string_view query, int k,
                        const DownloadProgress& on_download, const std::stop_token& stop) {
  if (k < 1) throw Error{Code::invalid_argument, concat("k is ", k), "ask for 1 or more results"};
  if (query.find_first_not_of(" \t\r\n") == std::string_view::npos) {
    throw Error{Code::invalid_argument, "the query is empty"};
  }
  const Snapshot snapshot = take_snapshot(out);
  if (snapshot.parts.empty()) return {};
  const Settings& settings = *snapshot.manifest.settings;
  const std::vector<float> vector =
      encoder_for(settings, on_download, stop)->encode({{std::string{query}}}, stop);
  if (std::ssize(vector) != settings.dimension) {
    throw Error{Code::damaged,
                concat(manifest_path(out), " gives another dimension than its model")};
  }

  std::vector<Hit> hits;
  std::map<size_t, std::vector<size_t>> starts_by_part;
  for (const Candidate& candidate : nearest(snapshot, vector, k)) {
    const MappedPart& part = snapshot.parts[candidate.part];
    std::vector<size_t>& starts = starts_by_part[candidate.part];
    if (starts.empty()) starts = part.line_starts();
    const size_t begin = starts[candidate.row];
    const std::string_view line = part.text().substr(begin, starts[candidate.row + 1] - begin);
    hits.push_back({chunk_from(line, part.path().native()), candidate.score});
  }
  return hits;
}

}  // namespace octavo
