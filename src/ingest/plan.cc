#include "ingest/plan.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "base/terminal.h"
#include "base/threads.h"
#include "base/trace.h"
#include "ingest/absence.h"
#include "ingest/candidate.h"
#include "ingest/fingerprint.h"
#include "ingest/moves.h"
#include "ingest/parsed.h"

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

// Its steps are in the order in which they are taken.
class Planner {
 public:
  Planner(const Catalog& catalog, const PlanOptions& options, const std::stop_token& stop)
      : catalog_(catalog), options_(options), stop_(stop) {}

  void look_at(std::vector<Input> inputs) {
    for (Input& input : inputs) {
      throw_if_stopped(stop_);
      const StoredDocument* known = catalog_.seen_at(input.path);
      auto file = if_readable(
          [&] { return sight(known != nullptr ? known->file.source : "", input.path); });
      if (known != nullptr) accounted_.insert(known);
      if (known != nullptr && file == known->file && options_.is_complete(*known)) {
        ++plan_.unchanged;
      } else {
        candidates_.push_back({std::move(input), std::move(file), known});
      }
    }
  }

  // A file whose size no other has is spared the reading. But JSON may stand for a PDF of any size.
  void hash_candidates() {
    if (candidates_.empty()) return;
    std::unordered_map<uint64_t, int> files_of_size;
    bool has_json = false;
    for (const StoredDocument& document : catalog_.documents()) {
      ++files_of_size[document.file.size_bytes];
      has_json = has_json || document.file.path.ends_with(".json");
    }
    for (const Candidate& candidate : candidates_) {
      if (candidate.file) ++files_of_size[candidate.file->size_bytes];
    }
    parallel_for(candidates_.size(), options_.jobs, [&](size_t index, int /*lane*/) {
      throw_if_stopped(stop_);
      Candidate& candidate = candidates_[index];
      if (!candidate.file) return;
      const fs::path& path = candidate.input.path;
      if (is_json(path)) {
        const auto read = [&] { return origin_of(read_json(path, options_.limits)); };
        Origin origin = if_readable(read).value_or(Origin{});
        candidate.hash = std::move(origin.hash);
        candidate.origin = std::move(origin.source);
      } else if (has_json || files_of_size.at(candidate.file->size_bytes) > 1) {
        candidate.hash = if_readable([&] { return hash_file(path); }).value_or("");
      }
    });
  }

  void follow_moves() {
    const std::map<Root, Root> moves = find_moves(catalog_, candidates_);
    std::unordered_map<std::string_view, Candidate*> newcomers;  // By path.
    for (Candidate& candidate : candidates_) {
      if (candidate.known == nullptr) candidate.known = moved_here(candidate, moves);
      if (candidate.known != nullptr) {
        accounted_.insert(candidate.known);
      } else if (!moves.empty()) {
        newcomers[candidate.input.path.native()] = &candidate;
      }
    }
    if (moves.empty()) return;

    // The rest of a moved corpus is from now on looked for in the new place. Documents that came
    // from kept JSON likewise go over to their PDFs.
    for (const StoredDocument& document : catalog_.documents()) {
      const auto root = root_of(document.file.path, document.file.source);
      if (accounted_.contains(&document) || !root || !moves.contains(*root)) continue;
      const Root& to = moves.at(*root);
      const bool meets_its_pdf = !root->extension.empty() && to.extension.empty();
      Sighting file = document.file;
      file.path = concat(to.folder, file.source, to.extension);
      if (catalog_.seen_at(file.path) != nullptr) continue;
      if (!meets_its_pdf && !is_missing(document.file.path)) continue;
      if (const auto newcomer = newcomers.extract(file.path)) {
        newcomer.mapped()->known = &document;
        accounted_.insert(&document);
      } else if (!is_missing(file.path)) {
        continue;
      }
      sightings_[&document] = std::move(file);
    }
  }

  void settle_unchanged() {
    std::erase_if(candidates_, [&](const Candidate& candidate) {
      const StoredDocument* known = candidate.known;
      if (known == nullptr || !candidate.file || candidate.hash != known->hash) return false;
      if (!options_.is_complete(*known)) return false;
      Sighting& file = sightings_[known] = *candidate.file;
      file.source = known->file.source;
      ++plan_.unchanged;
      return true;
    });
  }

  // Documents whose files have been renamed, and with --prune, deleted.
  void drop_absent(const Survey& survey) {
    std::unordered_set<std::string_view> arriving;
    for (const Candidate& candidate : candidates_) arriving.insert(candidate.hash);
    const Absences absences{catalog_, survey};
    std::map<fs::path, int64_t> spared;  // By the nearest folder that is left.
    for (const StoredDocument& document : catalog_.documents()) {
      const bool has_arrived = arriving.contains(document.hash);
      if (accounted_.contains(&document) || (!has_arrived && options_.prune == Prune::none)) {
        continue;
      }
      throw_if_stopped(stop_);
      const auto moved = sightings_.find(&document);
      const fs::path path = moved != sightings_.end() ? moved->second.path : document.file.path;
      if (!is_missing(path)) continue;
      if (has_arrived && !absences.is_unmounted(path)) {
        drop(document);
      } else if (options_.prune == Prune::force ||
                 (options_.prune == Prune::safe && absences.is_deleted(path))) {
        drop(document);
        ++plan_.pruned;
      } else if (options_.prune == Prune::safe) {
        ++spared[nearest_folder(path)];
      }
    }
    for (const auto& [folder, count] : spared) {
      plan_.warnings.push_back(
          {utf8_text(folder.native()), folder, "not_pruned",
           concat("kept ", counted(count, "document"),
                  " missing below it, as that place was not given, has no PDF left or is not "
                  "mounted; --force-prune drops such documents")});
    }
  }

  void add_candidates() {
    if (candidates_.empty()) return;
    std::unordered_map<std::string_view, const StoredDocument*> by_hash;
    for (const StoredDocument& document : catalog_.documents()) by_hash[document.hash] = &document;
    for (const Candidate& candidate : candidates_) {
      if (candidate.known == nullptr) first_choices_.insert(candidate.name());
    }
    // So that the documents of one old part are replaced together, and it is seldom rewritten.
    std::ranges::stable_sort(candidates_, {}, [](const Candidate& candidate) {
      return candidate.known != nullptr ? std::string_view{candidate.known->part} : "";
    });
    for (Candidate& candidate : candidates_) {
      const StoredDocument* known = candidate.known;
      Sighting file = std::move(candidate.file).value_or(Sighting{});
      file.source = known != nullptr ? known->file.source : free_name(candidate);
      const auto twin = by_hash.find(candidate.hash);
      if (twin != by_hash.end() && (known == nullptr || known->hash != candidate.hash)) {
        plan_.rearrangement.copies.push_back({twin->second->file.source, file});
        sightings_.erase(known);
        if (options_.is_complete(*twin->second)) {
          ++plan_.reused;
          continue;
        }
      }
      plan_.work.push_back({std::move(candidate.input), std::move(file.source), file.size_bytes,
                            file.modified_ns, std::move(candidate.hash)});
    }
  }

  Plan finish(const Survey& survey) && {
    std::unordered_map<std::string_view, Work*> firsts;  // By hash.
    for (Work& work : plan_.work) {
      if (work.hash.empty()) continue;
      Work* first = firsts.emplace(work.hash, &work).first->second;
      work.is_twin = first != &work;
      if (work.is_twin) first->twins.push_back(&work - plan_.work.data());
    }
    Rearrangement& rearrangement = plan_.rearrangement;
    for (auto& [document, file] : sightings_) rearrangement.sightings.push_back(std::move(file));
    std::ranges::set_difference(survey.mounts, catalog_.mounts(),
                                std::back_inserter(rearrangement.mounts));
    return std::move(plan_);
  }

 private:
  // While the old file is still there, the new one is a duplicate, unless its whole corpus has been
  // copied or one of the two is the other's JSON.
  const StoredDocument* moved_here(const Candidate& candidate,
                                   const std::map<Root, Root>& moves) const {
    for (int choice = 0; catalog_.totals().documents > 0; ++choice) {
      const StoredDocument* document = catalog_.named(candidate.name(choice));
      if (document == nullptr) break;
      if (document->hash != candidate.hash || accounted_.contains(document)) continue;
      const std::string& old_path = document->file.path;
      const auto root = root_of(old_path, document->file.source);
      if ((root && moves.contains(*root)) || is_json(old_path) != is_json(candidate.input.path) ||
          is_missing(old_path)) {
        return document;
      }
    }
    return nullptr;
  }

  void drop(const StoredDocument& document) {
    plan_.rearrangement.dropped.insert(document.file.source);
    sightings_.erase(&document);
  }

  std::string free_name(const Candidate& candidate) {
    for (int choice = 0;; ++choice) {
      std::string name = candidate.name(choice);
      if (choice > 0 && first_choices_.contains(name)) continue;
      if (catalog_.named(name) != nullptr && !plan_.rearrangement.dropped.contains(name)) continue;
      if (granted_.insert(name).second) return name;
    }
  }

  const Catalog& catalog_;
  const PlanOptions& options_;
  const std::stop_token& stop_;
  Plan plan_;
  std::vector<Candidate> candidates_;
  std::unordered_set<const StoredDocument*> accounted_;  // Those that an input is.
  std::unordered_map<const StoredDocument*, Sighting> sightings_;
  std::unordered_set<std::string> first_choices_;
  std::unordered_set<std::string> granted_;
};

}  // namespace

double effort_of(const Work& work) { return 1 + std::sqrt(static_cast<double>(work.size_bytes)); }

Plan make_plan(Survey survey, const Catalog& catalog, const PlanOptions& options,
               const std::stop_token& stop) {
  const TraceSpan span{"plan", std::ssize(survey.inputs)};
  Planner planner{catalog, options, stop};
  planner.look_at(std::move(survey.inputs));
  planner.hash_candidates();
  planner.follow_moves();
  planner.settle_unchanged();
  planner.drop_absent(survey);
  planner.add_candidates();
  return std::move(planner).finish(survey);
}

}  // namespace octavo::ingestion
