#include "ingest/writer.h"

#include <set>
#include <unordered_set>

#include "base/error.h"
#include "base/trace.h"
#include "ingest/snapshot.h"

namespace octavo::ingestion {
namespace {

bool holds_anything(const fs::path& path) {
  std::error_code failure;
  return !fs::is_empty(path, failure) && !failure;
}

// Without the commit log, nothing says which of the files are ours to replace and remove.
void refuse_foreign_files(const fs::path& out) {
  if (holds_anything(manifest_path(out))) {
    try {
      read_manifest(out);
    } catch (const Error& error) {
      if (error.code() != Code::damaged) throw;  // A damaged one is made anew from the log.
    }
  }
  for (const fs::path& path : {manifest_path(out), failures_path(out), out / "chunks",
                               out / "vectors", incoming_path(out)}) {
    if (holds_anything(path) && !holds_anything(commits_path(out))) {
      throw Error{Code::mismatch, concat(path, " exists, but ", commits_path(out), " does not"),
                  "put the commit log back, or choose an empty folder"};
    }
  }
}

void update_file(const fs::path& path, std::string_view bytes) {
  if (!is_present(path) || read_file(path) != bytes) replace_file(path, bytes);
}

}  // namespace

Writer::Writer(const fs::path& out) : out_(out) {
  if (out.empty()) throw Error{Code::invalid_argument, "the output folder's name is empty"};
  refuse_foreign_files(out);
  make_folders(out);
  try {
    log_ = std::make_unique<queue::Log>(
        queue::disk_storage(commits_path(out)), queue::LogOptions{.kind = "commits"},
        [&](std::string_view record, queue::Position) {
          catalog_.apply(commit_from(record, commits_path(out).native()));
        });
  } catch (const Error& error) {
    if (error.code() != Code::busy) throw;
    throw Error{Code::busy, concat("another ingest is already writing to ", out),
                "wait for it to end, or choose another folder"};
  }
  make_folders(out / "chunks");
  make_folders(out / "vectors");
  update_file(manifest_path(out), to_bytes(catalog_.manifest()));
  remove_dead_parts();
  std::error_code ignored;  // A killed run's workers may still be writing there.
  fs::remove_all(incoming_path(out), ignored);
}

void Writer::commit(const Commit& commit) {
  catalog_.apply(commit);
  log_->append(to_bytes(commit));
  log_->sync();
  update_file(manifest_path(out_), to_bytes(catalog_.manifest()));
  if (!commit.retired_parts.empty()) remove_dead_parts();
}

void Writer::store(std::span<const EmbeddedDocument> documents) {
  const TraceSpan span{"commit", std::ssize(documents)};
  Commit change;
  std::set<std::string> outdated_parts;
  std::vector<StoredDocument> entries;
  std::vector<Rows> rows;
  for (const EmbeddedDocument& document : documents) {
    if (const StoredDocument* old = catalog_.named(document.entry.file.source)) {
      change.retired_documents.push_back(old->file.source);
      if (old->rows > 0) outdated_parts.insert(old->part);
    }
    if (document.entry.rows == 0) {
      change.documents.push_back(document.entry);
    } else {
      entries.push_back(document.entry);
      rows.push_back({document.lines, document.vectors});
    }
  }
  for (const std::string& name : outdated_parts) rewrite_part(name, change);
  add_part(std::move(entries), rows, change);
  commit(change);
}

void Writer::list_failures(std::span<const Problem> failures) {
  std::string lines;
  for (const Problem& failure : failures) lines += to_line(failure);
  update_file(failures_path(out_), lines);
}

void Writer::add_part(std::vector<StoredDocument> documents, std::span<const Rows> rows,
                      Commit& commit) {
  if (documents.empty()) return;
  commit.parts.push_back(write_part(out_, rows, catalog_.settings()->dimension));
  int64_t next_row = 0;
  for (StoredDocument& document : documents) {
    document.part = commit.parts.back().name;
    document.first_row = std::exchange(next_row, next_row + document.rows);
    commit.documents.push_back(std::move(document));
  }
}

// Every row of a live part is live, so that any tool can read it. So the documents that stay move
// to a new part.
void Writer::rewrite_part(const std::string& name, Commit& commit) {
  const int dimension = catalog_.settings()->dimension;
  const MappedPart old{out_, *catalog_.part(name), dimension};
  const std::vector<size_t> starts = old.line_starts();
  const std::unordered_set<std::string> retired{commit.retired_documents.begin(),
                                                commit.retired_documents.end()};
  std::vector<StoredDocument> kept = catalog_.documents_in(name);
  std::erase_if(kept, [&](const auto& document) { return retired.contains(document.file.source); });
  std::vector<Rows> rows;
  for (const StoredDocument& document : kept) {
    const size_t begin = starts.at(document.first_row);
    const size_t end = starts.at(document.first_row + document.rows);
    rows.push_back(
        {old.text().substr(begin, end - begin),
         old.vectors().subspan(document.first_row * dimension, document.rows * dimension)});
  }
  commit.retired_parts.push_back(name);
  add_part(std::move(kept), rows, commit);
}

void Writer::remove_dead_parts() const {
  for (const fs::path& folder : {out_ / "chunks", out_ / "vectors"}) {
    for (const fs::path& path : fs::directory_iterator{folder}) {
      const std::string name = path.stem();
      std::error_code failure;
      if (is_part_name(name) && catalog_.part(name) == nullptr) fs::remove(path, failure);
      if (failure) throw system_error("remove", path, failure.value());
    }
  }
}

}  // namespace octavo::ingestion
