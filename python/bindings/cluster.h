// Ingest's cluster, as octavo._cluster implements it.
#pragma once

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "common.h"
#include "ingest/cluster.h"

namespace octavo::bindings {

// Called without the GIL. Whoever makes it keeps `object` alive.
class PythonCluster final : public ingestion::Cluster {
 public:
  explicit PythonCluster(nb::handle object) : object_(object) {}

  void start(const ingestion::Recipe& recipe, const std::vector<fs::path>& sample) override {
    const nb::gil_scoped_acquire held;
    const ingestion::Settings& settings = recipe.settings;
    object_.attr("start")(recipe.incoming, fs::path{settings.model}, settings.revision,
                          settings.precision, to_bytes(settings), recipe.parsing, sample);
  }

  size_t wanted() override {
    const nb::gil_scoped_acquire held;
    return nb::cast<size_t>(object_.attr("wanted")());
  }

  void submit(size_t ticket, const fs::path& path, const std::string& source) override {
    const nb::gil_scoped_acquire held;
    object_.attr("submit")(ticket, path, source);
  }

  std::vector<ingestion::Reply> collect(std::chrono::milliseconds wait) override {
    const nb::gil_scoped_acquire held;
    std::vector<ingestion::Reply> replies;
    for (const nb::handle reply :
         object_.attr("collect")(std::chrono::duration<double>{wait}.count())) {
      replies.push_back({nb::cast<size_t>(reply[0]), nb::cast<std::string>(reply[1]),
                         nb::cast<bool>(reply[2]), static_cast<Code>(nb::cast<int>(reply[3])),
                         nb::cast<std::string>(reply[4])});
    }
    return replies;
  }

  void stop() noexcept override {
    const nb::gil_scoped_acquire held;
    try {
      object_.attr("stop")();
    } catch (nb::python_error& error) {
      error.discard_as_unraisable(object_);
    }
  }

 private:
  nb::handle object_;
};

}  // namespace octavo::bindings
