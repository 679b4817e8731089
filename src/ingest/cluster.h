// Ingest with its documents done by other machines' workers. They leave each as a file in
// OUT/.incoming, and the writer gathers those into parts. Python supplies the cluster itself.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "ingest/stages.h"
#include "octavo/parse.h"

namespace octavo::ingestion {

// What every worker must use.
struct Recipe {
  fs::path incoming;
  Settings settings;
  std::map<std::string, std::string> parsing;  // With the limits and the password.
};

struct Reply {
  size_t ticket = 0;
  std::string file;  // In the incoming folder. Empty if the document failed.
  bool on_gpu = false;
  Code code = Code::crashed;
  std::string cause;
};

class Cluster {
 public:
  virtual ~Cluster() = default;

  // Throws, naming the worker, if one cannot see the incoming folder or the sample of the inputs.
  virtual void start(const Recipe& recipe, const std::vector<fs::path>& sample) = 0;
  virtual size_t wanted() = 0;
  virtual void submit(size_t ticket, const fs::path& path, const std::string& source) = 0;
  virtual std::vector<Reply> collect(std::chrono::milliseconds wait) = 0;
  virtual void stop() noexcept = 0;
};

// As octavo::ingest. The options' device and jobs are the cluster's to honour.
IngestReport ingest_on(Cluster& cluster, std::span<const fs::path> paths, const fs::path& out,
                       const IngestOptions& options, const std::stop_token& stop);

// A worker's side: does one document. What it throws is the worker's fault, not the document's.
Reply work_on(const fs::path& path, const std::string& source, const fs::path& incoming,
              const std::map<std::string, std::string>& parsing, const Encoder& encoder,
              const Settings& settings, int jobs);

// The writer's side.
class ClusterStages final : public Stages {
 public:
  ClusterStages(Cluster& cluster, Recipe recipe, const Plan& plan);
  ~ClusterStages() override;

  size_t wanted() override { return cluster_.wanted(); }
  void submit(const Work& work) override;
  std::vector<Outcome> collect(std::chrono::milliseconds wait) override;
  Throughput throughput() const override { return throughput_; }

 private:
  EmbeddedDocument take(const std::string& file) const;
  void end() noexcept;

  Cluster& cluster_;
  const Recipe recipe_;
  const Plan& plan_;
  Throughput throughput_;
};

}  // namespace octavo::ingestion
