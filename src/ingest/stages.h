// Where a run's documents are parsed, chunked and embedded: in this process, or on a cluster.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "ingest/plan.h"
#include "ingest/records.h"

namespace octavo::ingestion {

struct Outcome {
  const Work* work;
  std::optional<Error> failure;
  EmbeddedDocument document;
};

struct Throughput {
  double effort = 0;  // In the unit of effort_of.
  double pages = 0;
  int64_t chunks = 0;
  int64_t tokens = 0;
  Device device = Device::cpu;  // cuda if any worker embeds on a GPU.
};

// Ending one gives up the documents under way.
class Stages {
 public:
  virtual ~Stages() = default;

  // How many more documents it should be given now.
  virtual size_t wanted() = 0;
  virtual void submit(const Work& work) = 0;  // It must outlive the stages.

  // The documents that have finished or failed, after waiting at most `wait` for one. Throws a
  // fault that is no one document's.
  virtual std::vector<Outcome> collect(std::chrono::milliseconds wait) = 0;

  virtual Throughput throughput() const = 0;
};

}  // namespace octavo::ingestion
