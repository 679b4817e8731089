#include "ingest/plan.h"

#include <cmath>
#include <optional>
#include <unordered_set>

#include "base/error.h"
#include "base/trace.h"
#include "ingest/fingerprint.h"

namespace octavo::ingestion {
namespace {

// A file that cannot be read is planned as work, and reported when that fails.
template <class Read>
auto if_readable(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Error&) {
    return std::nullopt;
  }
}

class Planner {
 public:
  Planner(const Catalog& catalog, const std::vector<Input>& inputs) : catalog_(catalog) {
    for (const Input& input : inputs) {
      const StoredDocument* known = catalog.seen_at(input.path);
      if (known != nullptr) in_place_.insert(known->file.source);
      taken_.insert(known != nullptr ? known->file.source : input.name());
    }
  }

  void add(Input input) {
    const StoredDocument* known = catalog_.seen_at(input.path);
    std::string source = known != nullptr ? known->file.source : input.name();
    if (known != nullptr && recognise(input, *known)) return;
    while (known == nullptr && catalog_.named(source) != nullptr) {
      if (!in_place_.contains(source) && recognise(input, *catalog_.named(source))) return;
      do {
        input.lengthen_name();
        source = input.name();
      } while (!taken_.insert(source).second);
    }
    const auto file = if_readable([&] { return sight(source, input.path); });
    plan.work.push_back({std::move(input), std::move(source), file ? file->size_bytes : 0});
  }

  Plan plan;

 private:
  // Whether the input has the document's contents. If so, it is planned as unchanged.
  bool recognise(const Input& input, const StoredDocument& document) {
    const auto file = if_readable([&] { return sight(document.file.source, input.path); });
    if (!file || file->size_bytes != document.file.size_bytes) return false;
    if (*file != document.file) {
      if (if_readable([&] { return hash_file(input.path); }) != document.hash) return false;
      plan.sightings.push_back(*file);
    }
    ++plan.unchanged;
    return true;
  }

  const Catalog& catalog_;
  std::unordered_set<std::string> in_place_;  // Sources whose own path is among the inputs.
  std::unordered_set<std::string> taken_;     // Names that an input has, or has had.
};

}  // namespace

double effort_of(const Work& work) { return 1 + std::sqrt(static_cast<double>(work.size_bytes)); }

Plan make_plan(std::vector<Input> inputs, const Catalog& catalog, const std::stop_token& stop) {
  const TraceSpan span{"plan", std::ssize(inputs)};
  Planner planner{catalog, inputs};
  for (Input& input : inputs) {
    throw_if_stopped(stop);
    planner.add(std::move(input));
  }
  return std::move(planner.plan);
}

}  // namespace octavo::ingestion
