#include "ingest/kept_files.h"

#include <set>

#include "base/error.h"
#include "ingest/fingerprint.h"
#include "ingest/parsed.h"
#include "ingest/snapshot.h"

namespace octavo::ingestion {
namespace {

constexpr size_t max_name_bytes = 240;
constexpr size_t max_source_bytes = 1024;
constexpr std::string_view no_file_mark = ".none";

// Whether it names a place below the folder, which no other source's file can be in the way of.
bool is_plain_path(const std::string& source, std::string_view extension) {
  const fs::path path{source};
  for (const fs::path& part : path) {
    if (part.empty() || part == "." || part == ".." || part.native().size() > max_name_bytes) {
      return false;
    }
  }
  return path.is_relative() && source.size() <= max_source_bytes &&
         source.find('\0') == source.npos && source.find("//") == source.npos &&
         source.find(concat(extension, '/')) == source.npos;
}

fs::path staged_path(const fs::path& out, const StoredDocument& document) {
  return staging_path(out) / hash_text(concat(document.hash, document.file.source));
}

void move_file(const fs::path& from, const fs::path& to) {
  std::error_code failure;
  fs::rename(from, to, failure);
  if (failure) throw system_error("write", to, failure.value());
}

}  // namespace

fs::path KeptFiles::path_of(const std::string& source) const {
  const std::string extension = '.' + format_;
  return parsed_path(out_) /
         concat(is_plain_path(source, extension) ? source : hash_text(source), extension);
}

void KeptFiles::stage(const StoredDocument& document, std::optional<std::string_view> text) const {
  if (format_.empty()) return;
  make_folders(staging_path(out_));
  // The last record may name the same document, so half a file must never have the staged name.
  File draft{staging_path(out_) / "draft", File::Mode::replace};
  if (text) draft.write(*text);
  draft.sync();
  move_file(draft.path(), concat(staged_path(out_, document), text ? "" : no_file_mark));
}

void KeptFiles::stage_copy(const StoredDocument& document, const std::string& from_source) const {
  if (format_.empty()) return;
  const fs::path from = path_of(from_source);
  stage(document, is_present(from) ? kept_text_for(document.file.source, read_file(from), format_)
                                   : std::nullopt);
}

void KeptFiles::sync_staged() const {
  if (!is_present(staging_path(out_))) return;
  sync_folder(staging_path(out_));
  sync_folder(out_);
}

void KeptFiles::publish(const Commit& commit, const Catalog& catalog) const {
  if (format_.empty()) return;
  const fs::path top = parsed_path(out_);
  std::set<fs::path> folders;
  const auto touch = [&](fs::path path) {
    while (path != top && folders.insert(path = path.parent_path()).second) continue;
  };
  const auto remove = [&](const std::string& source) {
    const fs::path path = path_of(source);
    std::error_code failure;
    fs::remove(path, failure);
    if (failure) throw system_error("remove", path, failure.value());
    touch(path);  // A stopped writer may have removed the file, and left its folder.
  };

  for (const std::string& source : commit.retired_documents) {
    if (catalog.named(source) == nullptr) remove(source);
  }
  if (is_present(staging_path(out_))) {
    for (const StoredDocument& document : commit.documents) {
      const fs::path staged = staged_path(out_, document);
      if (is_present(concat(staged, no_file_mark))) remove(document.file.source);
      if (!is_present(staged)) continue;
      const fs::path path = path_of(document.file.source);
      make_folders(path.parent_path());
      move_file(staged, path);
      touch(path);
    }
  }
  for (const fs::path& folder : folders | std::views::reverse) {  // The inner ones come first.
    if (!is_present(folder)) continue;
    std::error_code not_empty;
    if (folder == top || fs::is_symlink(folder) || !fs::remove(folder, not_empty)) {
      sync_folder(folder);
    }
  }
  if (!folders.empty()) sync_folder(out_);
}

void KeptFiles::drop_staged() const {
  std::error_code failure;
  fs::remove_all(staging_path(out_), failure);
  if (failure) throw system_error("remove", staging_path(out_), failure.value());
}

}  // namespace octavo::ingestion
