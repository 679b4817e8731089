#include "octavo/ingest.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "base/threads.h"
#include "ingest/cluster.h"
#include "ingest/parsed.h"
#include "ingest/pipeline.h"
#include "ingest/run.h"
#include "ingest/settings.h"
#include "ingest/snapshot.h"
#include "parse/options.h"
#include "parse/vision/models.h"

namespace octavo {
namespace {

using namespace ingestion;
using Names = std::unordered_set<std::string>;

Names names_and_paths(const std::vector<Input>& inputs) {
  Names names;
  for (const Input& input : inputs) names.insert({input.name(), input.path});
  return names;
}

// What is left of a damaged part may be all that is left of its documents. So it is retired only
// if this run can make them again, or if the user has removed both of its files.
void retire_damaged_parts(Writer& writer, const std::vector<Input>& inputs,
                          const IngestOptions& options) {
  const fs::path& out = writer.folder();
  const Manifest manifest = writer.catalog().manifest();
  Commit commit;
  Names names;
  for (const Part& part : manifest.parts) {
    try {
      const MappedPart checked{out, part, manifest.settings->dimension};
    } catch (const Error& error) {
      if (error.code() == Code::io) throw;
      if (names.empty()) names = names_and_paths(inputs);
      const bool removed =
          !is_present(chunks_path(out, part.name)) && !is_present(vectors_path(out, part.name));
      for (const StoredDocument& document : writer.catalog().documents_in(part.name)) {
        const Sighting& file = document.file;
        if (!removed && !names.contains(file.path) && !names.contains(file.source)) {
          throw Error{Code::damaged, error.cause(),
                      concat("put it back, give ", file.path,
                             " to make it again, or remove both files of the part")};
        }
        commit.retired_documents.push_back(file.source);
        if (!options.on_warning) continue;
        options.on_warning({file.source, file.path, std::string{to_string(Code::damaged)},
                            concat("its chunks were lost: ", error.cause())});
      }
      commit.retired_parts.push_back(part.name);
    }
  }
  if (!commit.retired_parts.empty()) writer.commit(commit);
}

// Those of files that still exist and that this run does not try again.
std::vector<Problem> standing_failures(const fs::path& out, const std::vector<Input>& inputs) {
  std::vector<Problem> failures;
  try {
    failures = read_failures(out);
  } catch (const Error& error) {
    throw Error{error.code(), error.cause(), "remove it; it only lists the files that failed"};
  }
  if (failures.empty()) return failures;
  const Names names = names_and_paths(inputs);
  std::erase_if(failures, [&](const Problem& failure) {
    return names.contains(failure.path) || !is_present(failure.path);
  });
  return failures;
}

// A folder that begins with parsed documents takes over the options that they were parsed with.
std::map<std::string, std::string> parsing_of_first(const std::vector<Input>& inputs) {
  if (inputs.empty() || !is_json(inputs[0].path)) return {};
  try {
    const Document first = document_in(read_json(inputs[0].path, {}));
    return parsing::shaping_options(parse_options_from(first.options));
  } catch (const Error&) {
    return {};  // The file is reported when its turn comes.
  }
}

Agreement agree(const Writer& writer, const std::vector<Input>& inputs,
                const IngestOptions& options) {
  // Settings bind a folder from its first document on, so a mistyped first run can be corrected.
  const Catalog& catalog = writer.catalog();
  if (catalog.has_held_documents()) return {writer.folder(), catalog.settings(), options, {}};
  return {writer.folder(), std::nullopt, options, parsing_of_first(inputs)};
}

PlanOptions plan_options(const fs::path& out, const IngestOptions& options,
                         const Agreement& agreement) {
  PlanOptions plan{.prune = options.prune,
                   .limits = agreement.parsing().limits,
                   .jobs = thread_budget(options.jobs)};
  // Only when asked for in this run, so that removing kept files has no cost in store.
  if (!options.keep.empty()) {
    plan.is_complete = [kept = KeptFiles{out, options.keep}](const StoredDocument& document) {
      return is_present(kept.path_of(document.file.source));
    };
  }
  return plan;
}

using StartStages =
    std::function<std::unique_ptr<Stages>(const Agreement&, const Encoder&, const Plan&)>;

IngestReport ingest_with(const StartStages& start_stages, std::span<const fs::path> paths,
                         const fs::path& out, const IngestOptions& options,
                         const std::stop_token& stop) {
  const auto start = Run::Clock::now();
  check_options(options);  // Before the folder is touched.
  Survey survey = survey_inputs(paths, out, options.prune);

  Writer writer{out};
  const Catalog& catalog = writer.catalog();
  const Agreement agreement = agree(writer, survey.inputs, options);
  retire_damaged_parts(writer, survey.inputs, options);
  std::vector<Problem> failures = standing_failures(out, survey.inputs);
  Plan plan = make_plan(std::move(survey), catalog, plan_options(out, options, agreement), stop);

  std::optional<Encoder> encoder;
  if (!plan.work.empty() || agreement.needs_loading()) {
    encoder = agreement.load_encoder(stop);
    const Settings settings = agreement.settings(*encoder);
    if (settings != catalog.settings()) writer.commit({.settings = settings});
  }
  writer.rearrange(std::exchange(plan.rearrangement, {}), stop);
  if (options.on_warning) std::ranges::for_each(plan.warnings, options.on_warning);
  writer.list_failures(failures);
  writer.tidy(stop);
  throw_if_stopped(stop);

  if (plan.work.empty()) {
    clear_queue(out);
    IngestReport report = report_before_work(plan);
    report.seconds = std::chrono::duration<double>{Run::Clock::now() - start}.count();
    report.share_done = 1;
    return report;
  }
  Run run{writer, plan, std::move(failures), options, start};
  return run.work_through(*start_stages(agreement, *encoder, plan), stop);
}

}  // namespace

IngestReport ingest(std::span<const fs::path> paths, const fs::path& out,
                    const IngestOptions& options, const std::stop_token& stop) {
  const auto start = [&](const Agreement& agreement, const Encoder& encoder, const Plan& plan) {
    if (!std::ranges::all_of(plan.work,
                             [](const Work& work) { return is_json(work.input.path); })) {
      vision::load_models(agreement.parsing(), stop, options.on_download);  // Else each file fails.
    }
    return std::make_unique<Pipeline>(encoder, agreement.settings(encoder), agreement.parsing(),
                                      thread_budget(options.jobs));
  };
  return ingest_with(start, paths, out, options, stop);
}

IngestReport ingestion::ingest_on(Cluster& cluster, std::span<const fs::path> paths,
                                  const fs::path& out, const IngestOptions& options,
                                  const std::stop_token& stop) {
  const auto start = [&](const Agreement& agreement, const Encoder& encoder, const Plan& plan) {
    const Settings settings = agreement.settings(encoder);
    Recipe recipe{incoming_path(fs::absolute(out)), settings,
                  settings.parsing};  // These come first: their folders are absolute.
    recipe.parsing.insert(options.parsing.begin(), options.parsing.end());
    return std::make_unique<ClusterStages>(cluster, std::move(recipe), plan);
  };
  IngestOptions here = options;
  here.device = Device::cpu;  // This process loads the model only to settle its revision.
  return ingest_with(start, paths, out, here, stop);
}

}  // namespace octavo
