// What an output folder holds: the sum of its commits.
#pragma once

#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "ingest/records.h"

namespace octavo::ingestion {

// A change that needs no parsing and no embedding.
struct Rearrangement {
  struct Copy {
    std::string from;  // The source of a document with the file's contents.
    Sighting file;
  };
  std::vector<Copy> copies;
  std::set<std::string> dropped;    // Sources. They are copied from before they go.
  std::vector<Sighting> sightings;  // Of documents that stay, at a new path or time.
  std::vector<std::string> mounts;
};

class Catalog {
 public:
  // Throws, and changes nothing, if the commit would put a document in the folder twice.
  void apply(const Commit& commit);

  const std::optional<Settings>& settings() const { return settings_; }
  const Totals& totals() const { return totals_; }
  const std::set<std::string>& mounts() const { return mounts_; }
  bool has_held_documents() const { return has_held_documents_; }
  Manifest manifest() const;

  auto documents() const { return std::views::values(documents_); }

  // Null where there is none. Valid until the next apply.
  const StoredDocument* named(const std::string& source) const;
  const StoredDocument* seen_at(const std::string& path) const;
  const Part* part(const std::string& name) const;

  // In the order of their rows.
  std::vector<StoredDocument> documents_in(const std::string& part) const;

 private:
  struct LivePart {
    Part part;
    std::vector<std::string> sources;
  };

  void refuse_repeats(const Commit& commit) const;
  void add(const StoredDocument& document);
  void remove(const std::string& source);
  void count(const StoredDocument& document, int sign);

  std::optional<Settings> settings_;
  Totals totals_;
  std::set<std::string> mounts_;
  bool has_held_documents_ = false;
  std::map<std::string, LivePart> parts_;
  std::unordered_map<std::string, StoredDocument> documents_;  // By source.
  std::unordered_map<std::string, std::string> sources_;       // By path.
};

}  // namespace octavo::ingestion
