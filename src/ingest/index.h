// Search over one output folder, query after query.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "ingest/records.h"

namespace octavo::ingestion {

// Keeps the folder mapped, and follows what a writer commits. Thread-safe.
class Index {
 public:
  explicit Index(fs::path out) : out_(std::move(out)) {}

  // Gives the query's vector, by the model that the settings name.
  using EmbedQuery = std::function<std::vector<float>(const Settings&)>;

  // With `sources`, only among the chunks of those files, and of the files below those folders.
  std::vector<Hit> search(std::string_view query, int k, std::span<const std::string> sources,
                          const EmbedQuery& embed);

  Totals totals() const;

 private:
  struct View;
  std::shared_ptr<const View> current_view();

  const fs::path out_;
  std::mutex mutex_;
  std::shared_ptr<const View> view_;
};

}  // namespace octavo::ingestion
