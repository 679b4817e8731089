#include "ingest/index.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/threads.h"
#include "base/trace.h"
#include "ingest/cosine.h"
#include "ingest/snapshot.h"

namespace octavo::ingestion {
namespace {

constexpr size_t rows_per_stretch = 4096;

struct Match {
  float score;
  size_t part;
  size_t row;

  // The better one is the lesser. Of equal scores, the earlier row is.
  bool operator<(const Match& other) const {
    return std::tie(other.score, part, row) < std::tie(score, other.part, other.row);
  }
};

// `best` is a heap with its worst on top.
void offer(const Match& match, size_t k, std::vector<Match>& best) {
  if (best.size() == k) {
    if (!(match < best.front())) return;
    std::pop_heap(best.begin(), best.end());
    best.pop_back();
  }
  best.push_back(match);
  std::push_heap(best.begin(), best.end());
}

// Rows that are scanned in one go.
struct Stretch {
  size_t part;
  size_t first_row;
  size_t rows;
};

std::vector<Match> nearest(const Snapshot& snapshot, std::span<const Stretch> stretches,
                           std::span<const float> query, size_t k) {
  const int threads = thread_budget();
  std::vector<std::vector<Match>> best_by_lane(threads);
  parallel_for(stretches.size(), threads, [&](size_t index, int lane) {
    const auto [part, first_row, rows] = stretches[index];
    std::array<float, rows_per_stretch> scores;
    const std::span vectors = snapshot.parts[part].vectors();
    cosines(query, vectors.subspan(first_row * query.size(), rows * query.size()), scores.data());
    for (size_t row = 0; row < rows; ++row) {
      offer({scores[row], part, first_row + row}, k, best_by_lane[lane]);
    }
  });

  std::vector<Match> best;
  for (const std::vector<Match>& some : best_by_lane) {
    for (const Match& match : some) offer(match, k, best);
  }
  std::sort_heap(best.begin(), best.end());
  return best;
}

// Whether the file is named, or a folder above it, with or without its slash.
bool is_named(std::string_view source, const std::set<std::string_view>& names) {
  for (size_t slash = 0; (slash = source.find('/', slash)) != source.npos; ++slash) {
    if (names.contains(source.substr(0, slash)) || names.contains(source.substr(0, slash + 1))) {
      return true;
    }
  }
  return names.contains(source);
}

}  // namespace

// What takes a pass over a part's text to learn. It is learnt when first needed, and stays true.
class PartContents {
 public:
  struct Source {
    std::string name;
    size_t first_row;
    size_t rows;
  };

  Chunk chunk(const MappedPart& part, size_t row) {
    const std::lock_guard lock{mutex_};
    return chunk_from(line(part, row), part.path().native());
  }

  const std::vector<Source>& sources(const MappedPart& part, size_t rows) {
    const std::lock_guard lock{mutex_};
    if (!sources_.empty()) return sources_;
    std::vector<Source> found;
    std::string_view last_field;
    for (size_t row = 0; row < rows; ++row) {
      const std::string_view field = source_field(line(part, row));
      if (field.empty() || field != std::exchange(last_field, field)) {
        found.push_back({chunk_from(line(part, row), part.path().native()).source, row, 0});
      }
      ++found.back().rows;
    }
    return sources_ = std::move(found);
  }

 private:
  std::string_view line(const MappedPart& part, size_t row) {
    if (starts_.empty()) starts_ = part.line_starts();
    return part.text().substr(starts_[row], starts_[row + 1] - starts_[row]);
  }

  std::mutex mutex_;
  std::vector<size_t> starts_;
  std::vector<Source> sources_;
};

struct Index::View {
  Snapshot snapshot;
  std::string manifest;  // The snapshot's, as bytes to compare.
  std::map<std::string, std::shared_ptr<PartContents>> contents;  // By the part's name.

  PartContents& contents_of(size_t part) const {
    return *contents.at(snapshot.manifest.parts[part].name);
  }

  std::vector<Stretch> stretches_of(std::span<const std::string> sources) const {
    std::vector<Stretch> stretches;
    const auto add = [&](size_t part, size_t first_row, size_t rows) {
      for (size_t row = 0; row < rows; row += rows_per_stretch) {
        stretches.push_back({part, first_row + row, std::min(rows_per_stretch, rows - row)});
      }
    };
    const std::set<std::string_view> names{sources.begin(), sources.end()};
    for (size_t part = 0; part < snapshot.parts.size(); ++part) {
      const size_t rows = snapshot.manifest.parts[part].rows;
      if (names.empty()) {
        add(part, 0, rows);
        continue;
      }
      for (const auto& source : contents_of(part).sources(snapshot.parts[part], rows)) {
        if (is_named(source.name, names)) add(part, source.first_row, source.rows);
      }
    }
    return stretches;
  }
};

std::shared_ptr<const Index::View> Index::current_view() {
  const std::string manifest = to_bytes(read_manifest(out_));
  const std::lock_guard lock{mutex_};
  if (view_ && manifest == view_->manifest) return view_;
  const auto view = std::make_shared<View>(View{.snapshot = take_snapshot(out_)});
  view->manifest = to_bytes(view->snapshot.manifest);
  for (const Part& part : view->snapshot.manifest.parts) {
    const bool is_known = view_ && view_->contents.contains(part.name);
    view->contents[part.name] =
        is_known ? view_->contents.at(part.name) : std::make_shared<PartContents>();
  }
  return view_ = view;
}

Totals Index::totals() const { return read_manifest(out_).totals; }

std::vector<Hit> Index::search(std::string_view query, int k, std::span<const std::string> sources,
                               const EmbedQuery& embed) {
  if (k < 1) throw Error{Code::invalid_argument, concat("k is ", k), "ask for 1 or more results"};
  if (query.find_first_not_of(" \t\r\n") == std::string_view::npos) {
    throw Error{Code::invalid_argument, "the query is empty"};
  }
  const std::shared_ptr<const View> view = current_view();
  const Snapshot& snapshot = view->snapshot;
  if (snapshot.parts.empty()) return {};
  const Settings& settings = *snapshot.manifest.settings;
  const std::vector<float> vector = embed(settings);
  if (std::ssize(vector) != settings.dimension) {
    throw Error{Code::damaged,
                concat(manifest_path(out_), " gives another dimension than its model")};
  }

  const TraceSpan span{"scan", snapshot.manifest.totals.chunks};
  std::vector<Hit> hits;
  for (const auto& [score, part, row] : nearest(snapshot, view->stretches_of(sources), vector, k)) {
    hits.push_back({view->contents_of(part).chunk(snapshot.parts[part], row), score});
  }
  return hits;
}

}  // namespace octavo::ingestion
