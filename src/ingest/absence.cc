#include "ingest/absence.h"

#include <algorithm>
#include <ranges>

namespace octavo::ingestion {
namespace {

fs::file_type type_at(const fs::path& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored).type();
}

}  // namespace

bool is_missing(const fs::path& file) {
  const fs::file_type type = type_at(file);
  return type == fs::file_type::not_found || type == fs::file_type::directory;
}

fs::path nearest_folder(const fs::path& path) {
  std::error_code ignored;
  fs::path folder = path.parent_path();
  while (folder.has_relative_path() &&
         (type_at(folder) == fs::file_type::not_found || fs::is_regular_file(folder, ignored))) {
    folder = folder.parent_path();
  }
  return folder;
}

Absences::Absences(const Catalog& catalog, const Survey& survey) : survey_(survey) {
  for (const std::string& mount : catalog.mounts()) {
    if (is_mount_point(mount)) continue;
    const std::string prefix = mount + '/';
    // Then a copy of the files has taken the mount's place.
    const auto is_still_there = [&](const StoredDocument& document) {
      return document.file.path.starts_with(prefix) && !is_missing(document.file.path);
    };
    if (std::ranges::none_of(catalog.documents(), is_still_there)) lost_mounts_.push_back(prefix);
  }
}

bool Absences::is_unmounted(const fs::path& path) const {
  return std::ranges::any_of(
      lost_mounts_, [&](const std::string& mount) { return path.native().starts_with(mount); });
}

bool Absences::is_deleted(const fs::path& path) const {
  if (is_unmounted(path)) return false;
  std::error_code ignored;
  return survey_.beside_files.contains(path.parent_path()) ||
         survey_.listed.contains(fs::canonical(nearest_folder(path), ignored));
}

}  // namespace octavo::ingestion
