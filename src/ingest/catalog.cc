#include "ingest/catalog.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"

namespace octavo::ingestion {

void Catalog::apply(const Commit& commit) {
  refuse_repeats(commit);
  if (commit.settings) settings_ = commit.settings;
  for (const std::string& source : commit.retired_documents) remove(source);
  for (const std::string& name : commit.retired_parts) {
    for (const StoredDocument& document : documents_in(name)) remove(document.file.source);
    parts_.erase(name);
  }
  for (const Part& part : commit.parts) parts_[part.name] = {part};
  for (const StoredDocument& document : commit.documents) add(document);
  for (const Sighting& file : commit.sightings) {
    StoredDocument& document = documents_.at(file.source);
    sources_.erase(document.file.path);
    sources_[file.path] = file.source;
    document.file = file;
  }
  mounts_.insert(commit.mounts.begin(), commit.mounts.end());
}

Manifest Catalog::manifest() const {
  Manifest manifest{settings_, totals_};
  for (const auto& [name, live] : parts_) manifest.parts.push_back(live.part);
  return manifest;
}

const StoredDocument* Catalog::named(const std::string& source) const {
  const auto found = documents_.find(source);
  return found == documents_.end() ? nullptr : &found->second;
}

const StoredDocument* Catalog::seen_at(const std::string& path) const {
  const auto found = sources_.find(path);
  return found == sources_.end() ? nullptr : named(found->second);
}

const Part* Catalog::part(const std::string& name) const {
  const auto found = parts_.find(name);
  return found == parts_.end() ? nullptr : &found->second.part;
}

std::vector<StoredDocument> Catalog::documents_in(const std::string& part) const {
  std::vector<StoredDocument> documents;
  for (const std::string& source : parts_.at(part).sources) {
    const StoredDocument* document = named(source);
    if (document != nullptr && document->part == part) documents.push_back(*document);
  }
  return documents;
}

void Catalog::refuse_repeats(const Commit& commit) const {
  const std::unordered_set<std::string_view> retired{commit.retired_documents.begin(),
                                                     commit.retired_documents.end()};
  const std::unordered_set<std::string_view> retired_parts{commit.retired_parts.begin(),
                                                           commit.retired_parts.end()};
  std::unordered_set<std::string_view> added;
  for (const StoredDocument& document : commit.documents) {
    const std::string& source = document.file.source;
    const StoredDocument* old = named(source);
    const bool stays =
        old != nullptr && !retired.contains(source) && !retired_parts.contains(old->part);
    if (stays || !added.insert(source).second) {
      throw Error{Code::mismatch, concat(source, " is already committed")};
    }
  }
}

void Catalog::add(const StoredDocument& document) {
  documents_[document.file.source] = document;
  sources_[document.file.path] = document.file.source;
  if (document.rows > 0) parts_.at(document.part).sources.push_back(document.file.source);
  count(document, +1);
  has_held_documents_ = true;
}

void Catalog::remove(const std::string& source) {
  if (const auto node = documents_.extract(source)) {
    sources_.erase(node.mapped().file.path);
    count(node.mapped(), -1);
  }
}

void Catalog::count(const StoredDocument& document, int sign) {
  totals_.documents += sign;
  totals_.pages += sign * document.pages;
  totals_.chunks += sign * document.rows;
  totals_.ocr_documents += document.ocr_pages > 0 ? sign : 0;
  totals_.ocr_pages += sign * document.ocr_pages;
  totals_.textless_pages += sign * document.textless_pages;
}

}  // namespace octavo::ingestion
