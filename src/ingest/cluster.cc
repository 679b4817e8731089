#include "ingest/cluster.h"

#include <fmt/core.h>

#include <random>

#include "base/error.h"
#include "ingest/parsed.h"
#include "ingest/prepare.h"
#include "ingest/settings.h"
#include "ingest/snapshot.h"
#include "parse/vision/models.h"

namespace octavo::ingestion {
namespace {

constexpr size_t sample_size = 16;

// Spread over the plan, so that it meets each disk that holds much of it.
std::vector<fs::path> sample_of(const Plan& plan) {
  std::vector<fs::path> sample;
  const size_t step = plan.work.size() / sample_size + 1;
  for (size_t index = 0; index < plan.work.size(); index += step) {
    if (plan.work[index].size_bytes > 0) sample.push_back(plan.work[index].input.path);
  }
  return sample;
}

}  // namespace

Reply work_on(const fs::path& path, const std::string& source, const fs::path& incoming,
              const std::map<std::string, std::string>& parsing, const Encoder& encoder,
              const Settings& settings, int jobs) {
  const ParseOptions options = parse_options_from(parsing, {.jobs = jobs});
  if (!is_json(path)) vision::load_models(options, {}, {});
  PreparedDocument prepared;
  try {
    prepared = prepare(path, source, options, encoder, settings, {});
  } catch (const Error& error) {
    if (!is_present(incoming)) throw system_error("write to", incoming, ENOENT);
    return {.code = error.code(), .cause = error.what()};
  }
  prepared.document.vectors = encoder.encode(prepared.texts);

  // A task may run twice, so the name is this attempt's own. The sync is for shared file systems.
  std::random_device random;
  const std::string name = fmt::format("{:08x}{:08x}", random(), random());
  File file{incoming / name, File::Mode::replace};
  file.write(to_bytes(prepared.document));
  file.sync();
  return {.file = name, .on_gpu = encoder.device() == Device::cuda};
}

ClusterStages::ClusterStages(Cluster& cluster, Recipe recipe, const Plan& plan)
    : cluster_(cluster), recipe_(std::move(recipe)), plan_(plan) {
  make_folders(recipe_.incoming);
  try {
    cluster_.start(recipe_, sample_of(plan));
  } catch (...) {
    end();
    throw;
  }
}

ClusterStages::~ClusterStages() { end(); }

void ClusterStages::submit(const Work& work) {
  cluster_.submit(&work - plan_.work.data(), work.input.path, work.source);
}

std::vector<Outcome> ClusterStages::collect(std::chrono::milliseconds wait) {
  std::vector<Outcome> outcomes;
  for (const Reply& reply : cluster_.collect(wait)) {
    Outcome& outcome = outcomes.emplace_back(Outcome{&plan_.work.at(reply.ticket)});
    if (reply.file.empty()) {
      outcome.failure = Error{reply.code, reply.cause};
    } else {
      outcome.document = take(reply.file);
    }
    throughput_.effort += effort_of(*outcome.work);
    throughput_.pages += outcome.document.entry.pages;
    throughput_.chunks += outcome.document.entry.rows;
    throughput_.tokens += outcome.document.tokens;
    if (reply.on_gpu) throughput_.device = Device::cuda;
  }
  return outcomes;
}

EmbeddedDocument ClusterStages::take(const std::string& file) const {
  const fs::path path = recipe_.incoming / file;
  EmbeddedDocument document = document_from(read_file(path), path.native());
  std::error_code ignored;  // The whole folder goes at the end.
  fs::remove(path, ignored);
  return document;
}

void ClusterStages::end() noexcept {
  cluster_.stop();
  std::error_code ignored;  // The next writer tries again.
  fs::remove_all(recipe_.incoming, ignored);
}

}  // namespace octavo::ingestion
