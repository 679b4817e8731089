#include "octavo/ingest.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "base/error.h"
#include "common.h"
#include "ingest/progress_line.h"
#include "ingest/snapshot.h"

namespace octavo::bindings {
namespace {

using ingestion::MappedPart;
using ingestion::Snapshot;

Device device_named(const std::string& name) {
  if (name == "auto") return Device::automatic;
  if (name == "cpu") return Device::cpu;
  if (name == "cuda") return Device::cuda;
  throw Error{Code::invalid_argument, concat("device is '", name, "'"), "give auto, cpu or cuda"};
}

nb::list problem_list(const std::vector<Problem>& problems) {
  nb::list list;
  for (const Problem& problem : problems) {
    const auto path = nb::steal(PyUnicode_DecodeFSDefault(problem.path.c_str()));
    list.append(nb::make_tuple(problem.source, path, problem.code, lenient_str(problem.cause)));
  }
  return list;
}

nb::dict ingest_paths(const std::vector<fs::path>& paths, const fs::path& out,
                      const fs::path& model, const std::string& device, int jobs,
                      const std::map<std::string, std::string>& parsing) {
  std::vector<Problem> failures;
  std::vector<Problem> warnings;
  ProgressBar bar;
  const IngestOptions options{
      .model = model,
      .device = device_named(device),
      .jobs = jobs,
      .parsing = parsing,
      .on_download = [&](auto... progress) { bar.show_download(progress...); },
      .on_progress = ingestion::ProgressLine{bar},
      .on_failure = [&](const Problem& failure) { failures.push_back(failure); },
      .on_warning = [&](const Problem& warning) { warnings.push_back(warning); }};
  const IngestReport report =
      interruptible([&](const std::stop_token& stop) { return ingest(paths, out, options, stop); });
  nb::dict fields;
  fields["added"] = report.added;
  fields["unchanged"] = report.unchanged;
  fields["pages"] = report.pages;
  fields["chunks"] = report.chunks;
  fields["tokens"] = report.tokens;
  fields["seconds"] = report.seconds;
  fields["failed"] = problem_list(failures);
  fields["warnings"] = problem_list(warnings);
  return fields;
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

// Each part's name, text and vectors. The arrays are views that keep the files mapped.
nb::list map_folder(const fs::path& out) {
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
  return parts;
}

}  // namespace
}  // namespace octavo::bindings

NB_MODULE(ingest, module) {
  using namespace octavo::bindings;
  translate_errors();
  module.def("ingest", &ingest_paths);
  module.def("search", &search_folder);
  module.def("map_folder", &map_folder);
}
