#include "octavo/ingest.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "base/error.h"
#include "base/trace.h"
#include "cluster.h"
#include "common.h"
#include "ingest/narration.h"
#include "ingest/settings.h"
#include "ingest/snapshot.h"
#include "octavo/attention.h"
#include "parse/options.h"

namespace octavo::bindings {
namespace {

using ingestion::MappedPart;
using ingestion::Snapshot;
using Texts = std::map<std::string, std::string>;

Device device_named(const std::string& name) {
  if (name == "auto") return Device::automatic;
  if (name == "cpu") return Device::cpu;
  if (name == "cuda") return Device::cuda;
  throw Error{Code::invalid_argument, concat("device is '", name, "'"), "give auto, cpu or cuda"};
}

Prune prune_named(const std::string& name) {
  if (name == "false") return Prune::none;
  if (name == "true") return Prune::safe;
  if (name == "force") return Prune::force;
  throw Error{Code::invalid_argument, concat("prune is '", name, "'"),
              "give False, True or 'force'"};
}

nb::list problem_list(const std::vector<Problem>& problems) {
  nb::list list;
  for (const Problem& problem : problems) {
    const auto path = nb::steal(PyUnicode_DecodeFSDefault(problem.path.c_str()));
    list.append(nb::make_tuple(problem.source, path, problem.code, lenient_str(problem.cause)));
  }
  return list;
}

using OnProblem = std::function<void(const Problem&)>;

OnProblem also_kept(OnProblem tell, std::vector<Problem>& kept) {
  return [tell = std::move(tell), &kept](const Problem& problem) {
    if (tell) tell(problem);
    kept.push_back(problem);
  };
}

// With `as_command` it prints what `octavo ingest` does.
nb::dict ingest_paths(const std::vector<fs::path>& paths, const fs::path& out,
                      const fs::path& model, const std::string& device, int jobs,
                      const Texts& parsing, std::optional<int> chunk_tokens,
                      std::optional<int> overlap, const std::optional<std::string>& precision,
                      const std::string& keep, const std::string& prune, nb::handle cluster_object,
                      bool as_command) {
  std::vector<Problem> failures;
  std::vector<Problem> warnings;
  ProgressBar bar;
  IngestOptions options{.model = model,
                        .device = device_named(device),
                        .jobs = jobs,
                        .parsing = parsing,
                        .chunk_tokens = chunk_tokens,
                        .overlap = overlap,
                        .keep = keep,
                        .prune = prune_named(prune)};
  if (precision) options.precision = precision_named(*precision);
  ingestion::show_progress(bar, options);
  if (as_command) ingestion::print_problems(bar, options);
  options.on_failure = also_kept(options.on_failure, failures);
  options.on_warning = also_kept(options.on_warning, warnings);
  const bool is_local = cluster_object.is_none();
  PythonCluster cluster{cluster_object};
  const IngestReport report = interruptible([&](const std::stop_token& stop) {
    return is_local ? ingest(paths, out, options, stop)
                    : ingest_on(cluster, paths, out, options, stop);
  });
  bar.clear();
  if (as_command) nb::print(lenient_str(ingestion::summary(report, out)));
  nb::dict fields;
  fields["added"] = report.added;
  fields["unchanged"] = report.unchanged;
  fields["reused"] = report.reused;
  fields["pruned"] = report.pruned;
  fields["pages"] = report.pages;
  fields["chunks"] = report.chunks;
  fields["tokens"] = report.tokens;
  fields["seconds"] = report.seconds;
  fields["failed"] = problem_list(failures);
  fields["warnings"] = problem_list(warnings);
  return fields;
}

// A cluster worker's model. It is no octavo.Encoder, whose type belongs to another extension.
struct WorkerModel {
  Encoder encoder;
};

WorkerModel load_model(const fs::path& model, const std::string& revision,
                       const std::string& precision, const std::string& device, int gpu, int jobs) {
  return {ingestion::load_recorded({.model = model,
                                    .revision = revision,
                                    .device = device_named(device),
                                    .jobs = jobs,
                                    .gpu = gpu,
                                    .precision = precision_named(precision)},
                                   {})};
}

nb::tuple work_on(const WorkerModel& model, const fs::path& path, const std::string& source,
                  const fs::path& incoming, const Texts& parsing, const std::string& settings,
                  int jobs) {
  const ingestion::Reply reply = [&] {
    const nb::gil_scoped_release released;
    return ingestion::work_on(path, source, incoming, parsing, model.encoder,
                              ingestion::settings_from(settings), jobs);
  }();
  return nb::make_tuple(reply.file, reply.on_gpu, static_cast<int>(reply.code),
                        lenient_str(reply.cause));
}

nb::list option_specs() {
  nb::list specs;
  for (const auto& [name, value_name, help] : parsing::option_specs()) {
    specs.append(nb::make_tuple(lenient_str(name), lenient_str(value_name), lenient_str(help)));
  }
  return specs;
}

// Each hit as a line of JSON.
std::vector<std::string> search_folder(const fs::path& out, const nb::bytes& query, int k) {
  const std::string_view text{query.c_str(), query.size()};
  return interruptible([&](const std::stop_token& stop) {
    ProgressBar bar;
    const auto on_download = [&](auto... progress) { bar.show_download(progress...); };
    std::vector<std::string> lines;
    for (const Hit& hit : search(out, text, k, on_download, stop)) {
      lines.push_back(ingestion::to_line(hit));
    }
    return lines;
  });
}

// The manifest, and each part's name, text and vectors. The arrays are views that keep the files
// mapped.
nb::tuple map_folder(const fs::path& out) {
  auto* snapshot = new Snapshot{ingestion::take_snapshot(out)};
  const nb::capsule owner{snapshot,
                          [](void* held) noexcept { delete static_cast<Snapshot*>(held); }};
  nb::list parts;
  for (const MappedPart& part : snapshot->parts) {
    const size_t dimension = snapshot->manifest.settings->dimension;
    const nb::ndarray<nb::numpy, const uint8_t> text{
        part.text().data(), {part.text().size()}, owner};
    const nb::ndarray<nb::numpy, const float> vectors{
        part.vectors().data(), {part.vectors().size() / dimension, dimension}, owner};
    parts.append(nb::make_tuple(part.path(), text, vectors));
  }
  return nb::make_tuple(to_bytes(snapshot->manifest), parts);
}

}  // namespace
}  // namespace octavo::bindings

NB_MODULE(ingest, module) {
  using namespace octavo::bindings;
  translate_errors();
  using namespace nb::literals;
  module.def("ingest", &ingest_paths, "paths"_a, "out"_a, "model"_a, "device"_a, "jobs"_a,
             "parsing"_a, "chunk_tokens"_a.none(), "overlap"_a.none(), "precision"_a.none(),
             "keep"_a, "prune"_a, "cluster"_a.none(), "as_command"_a);
  module.def("option_specs", &option_specs);
  module.def("start_trace", &octavo::start_trace);
  module.def("finish_trace", &octavo::finish_trace);
  module.def("gpu_count", [] { return octavo::attention::hardware().gpus.size(); });
  module.def("load_model", &load_model, nb::call_guard<nb::gil_scoped_release>{});
  nb::class_<WorkerModel>{module, "WorkerModel"}.def("work_on", &work_on);
  module.attr("crashed") = static_cast<int>(octavo::Code::crashed);
  module.def("search", &search_folder);
  module.def("map_folder", &map_folder);
}
