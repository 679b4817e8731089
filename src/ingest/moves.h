// Recognising a corpus that has moved as a whole, though some of its files have changed or gone.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "ingest/candidate.h"
#include "ingest/catalog.h"

namespace octavo::ingestion {

// A file's path is its root's folder, its source, and its root's extension.
struct Root {
  std::string folder;
  std::string extension;  // ".json" for kept documents.

  auto operator<=>(const Root&) const = default;
};

std::optional<Root> root_of(std::string_view path, std::string_view source);

// Each old root with the new one that it has moved or been copied to. That takes half of its
// documents turning up there by their contents or their names, and half of those by their contents:
// two corpora may well share a few files, or all of their names.
std::map<Root, Root> find_moves(const Catalog& catalog, std::span<const Candidate> candidates);

}  // namespace octavo::ingestion
