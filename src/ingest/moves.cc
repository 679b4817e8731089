#include "ingest/moves.h"

#include <unordered_map>
#include <utility>

#include "base/error.h"

namespace octavo::ingestion {

std::optional<Root> root_of(std::string_view path, std::string_view source) {
  for (const char* extension : {"", ".json"}) {
    const std::string tail = concat('/', source, extension);
    if (path.ends_with(tail)) {
      return Root{std::string{path.substr(0, path.size() - tail.size() + 1)}, extension};
    }
  }
  return std::nullopt;
}

std::map<Root, Root> find_moves(const Catalog& catalog, std::span<const Candidate> candidates) {
  if (catalog.totals().documents == 0) return {};
  struct Newcomer {
    std::string_view hash;
    Root root;
  };
  std::unordered_map<std::string, Newcomer> by_name;
  std::unordered_map<std::string_view, const Root*> by_hash;
  for (const Candidate& candidate : candidates) {
    if (candidate.known != nullptr) continue;
    std::string name = candidate.name();
    if (auto root = root_of(candidate.input.path.native(), name)) {
      const auto added = by_name.emplace(std::move(name), Newcomer{candidate.hash, *root});
      by_hash.emplace(candidate.hash, &added.first->second.root);
    }
  }
  if (by_name.empty()) return {};

  struct Found {
    int64_t by_contents = 0;
    int64_t by_name = 0;
  };
  std::map<Root, int64_t> sizes;
  std::map<std::pair<Root, Root>, Found> finds;
  for (const StoredDocument& document : catalog.documents()) {
    const auto root = root_of(document.file.path, document.file.source);
    if (!root) continue;
    ++sizes[*root];
    const auto namesake = by_name.find(document.file.source);
    const auto twin = by_hash.find(document.hash);
    if (namesake != by_name.end() && namesake->second.hash == document.hash) {
      ++finds[{*root, namesake->second.root}].by_contents;
    } else if (twin != by_hash.end()) {
      ++finds[{*root, *twin->second}].by_contents;
    } else if (namesake != by_name.end()) {
      ++finds[{*root, namesake->second.root}].by_name;
    }
  }

  std::map<Root, Root> moves;
  for (const auto& [roots, found] : finds) {
    if (roots.first != roots.second && found.by_contents >= found.by_name &&
        2 * (found.by_contents + found.by_name) >= sizes.at(roots.first)) {
      moves.insert(roots);
    }
  }
  return moves;
}

}  // namespace octavo::ingestion
