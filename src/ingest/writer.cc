#include "ingest/writer.h"

#include <algorithm>
#include <tuple>
#include <unordered_set>

#include "base/error.h"
#include "base/trace.h"
#include "ingest/repack.h"
#include "ingest/snapshot.h"

namespace octavo::ingestion {
namespace {

// The log is restated when it has more than twice the documents' entries, and this many besides.
constexpr int64_t spare_log_entries = 1024;

int64_t entries_in(const Commit& commit) {
  return 1 + std::ssize(commit.documents) + std::ssize(commit.sightings);
}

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
                               out / "vectors", incoming_path(out), staging_path(out)}) {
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
  Commit last;
  try {
    log_ = std::make_unique<queue::Log>(queue::disk_storage(commits_path(out)),
                                        queue::LogOptions{.kind = "commits"},
                                        [&](std::string_view record, queue::Position) {
                                          last = commit_from(record, commits_path(out).native());
                                          catalog_.apply(last);
                                          logged_entries_ += entries_in(last);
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
  kept_files().publish(last, catalog_);
  kept_files().drop_staged();
  std::error_code ignored;  // A killed run's workers may still be writing there.
  fs::remove_all(incoming_path(out), ignored);
}

void Writer::commit(const Commit& commit) {
  if (commit.settings && !commit.settings->keep.empty() && holds_anything(parsed_path(out_)) &&
      catalog_.settings().value_or(Settings{}).keep.empty()) {
    throw Error{Code::mismatch, concat("--keep needs ", parsed_path(out_), ", which has files"),
                "move them away"};
  }
  catalog_.apply(commit);
  log_->append(to_bytes(commit));
  log_->sync();
  logged_entries_ += entries_in(commit);
  update_file(manifest_path(out_), to_bytes(catalog_.manifest()));
  if (!commit.retired_parts.empty()) remove_dead_parts();
  kept_files().publish(commit, catalog_);
  kept_files().drop_staged();
}

void Writer::store(std::span<const EmbeddedDocument> documents) {
  const TraceSpan span{"commit", std::ssize(documents)};
  draft_and_commit([&](Commit& change) {
    const KeptFiles kept = kept_files();
    std::set<std::string> replaced;
    std::vector<StoredDocument> entries;
    std::vector<Rows> rows;
    for (const EmbeddedDocument& document : documents) {
      replaced.insert(document.entry.file.source);
      kept.stage(document.entry, document.kept);
      if (document.entry.rows == 0) {
        change.documents.push_back(document.entry);
      } else {
        entries.push_back(document.entry);
        rows.push_back({document.lines, document.vectors});
      }
    }
    retire(replaced, change, {});
    add_part(out_, std::move(entries), rows, catalog_.settings()->dimension, change);
  });
}

void Writer::rearrange(const Rearrangement& rearrangement, const std::stop_token& stop) {
  const auto& [copies, dropped, sightings, mounts] = rearrangement;
  if (copies.size() + dropped.size() + sightings.size() + mounts.size() == 0) return;
  const TraceSpan span{"rearrange", std::ssize(copies) + std::ssize(dropped)};
  std::set<std::string> leaving = dropped;
  std::vector<std::pair<const StoredDocument*, const Sighting*>> by_row;
  for (const auto& [from, file] : copies) {
    leaving.insert(file.source);
    by_row.emplace_back(catalog_.named(from), &file);
  }
  std::ranges::stable_sort(by_row, {}, [](const auto& copy) {
    return std::tie(copy.first->part, copy.first->first_row);
  });
  draft_and_commit([&](Commit& change) {
    retire(leaving, change, stop);
    const KeptFiles kept = kept_files();
    Repacker repacker{out_, catalog_, change};
    for (const auto& [from, file] : by_row) {
      throw_if_stopped(stop);
      repacker.add(*from, *file);
      kept.stage_copy({*file, from->hash}, from->file.source);
    }
    repacker.flush();
    change.sightings = rearrangement.sightings;
    change.mounts = rearrangement.mounts;
  });
}

void Writer::tidy(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const std::vector<std::string> small = parts_to_merge(catalog_.manifest().parts);
    if (small.empty()) break;
    const TraceSpan span{"merge", std::ssize(small)};
    draft_and_commit([&](Commit& change) { repack({small.begin(), small.end()}, change, {}); });
  }
  // An emptied folder keeps its log, which shows that its settings bind.
  const int64_t documents = catalog_.totals().documents;
  if (documents > 0 && logged_entries_ > 2 * documents + spare_log_entries) restate_log();
}

void Writer::list_failures(std::span<const Problem> failures) {
  std::string lines;
  for (const Problem& failure : failures) lines += to_line(failure);
  update_file(failures_path(out_), lines);
}

KeptFiles Writer::kept_files() const {
  return {out_, catalog_.settings() ? catalog_.settings()->keep : ""};
}

// A draft that fails, mostly for want of room, gives back the room that it took.
void Writer::draft_and_commit(const std::function<void(Commit&)>& draft) {
  Commit change;
  try {
    draft(change);
    kept_files().sync_staged();
  } catch (const Error&) {
    remove_dead_parts();
    kept_files().drop_staged();
    throw;
  }
  commit(change);
}

// Passes over sources that the folder lacks.
void Writer::retire(const std::set<std::string>& sources, Commit& commit,
                    const std::stop_token& stop) {
  std::set<std::string> parts;
  for (const std::string& source : sources) {
    const StoredDocument* old = catalog_.named(source);
    if (old != nullptr) commit.retired_documents.push_back(source);
    if (old != nullptr && old->rows > 0) parts.insert(old->part);
  }
  repack(parts, commit, stop);
}

// Retires the parts, and moves those of their documents that the commit does not retire.
void Writer::repack(const std::set<std::string>& parts, Commit& commit,
                    const std::stop_token& stop) {
  const std::unordered_set<std::string_view> retired{commit.retired_documents.begin(),
                                                     commit.retired_documents.end()};
  Repacker repacker{out_, catalog_, commit};
  for (const std::string& part : parts) {
    throw_if_stopped(stop);
    commit.retired_parts.push_back(part);
    for (const StoredDocument& document : catalog_.documents_in(part)) {
      if (!retired.contains(document.file.source)) repacker.add(document, document.file);
    }
  }
  repacker.flush();
}

// Each record retires the documents that it adds. So it changes nothing while the old records are
// still before it, and together they give the whole folder once those are gone.
void Writer::restate_log() {
  const TraceSpan span{"restate", catalog_.totals().documents};
  logged_entries_ = 0;
  const auto restate = [&](Commit commit) {
    for (const StoredDocument& document : commit.documents) {
      commit.retired_documents.push_back(document.file.source);
    }
    log_->append(to_bytes(commit));
    logged_entries_ += entries_in(commit);
  };
  log_->start_over([&] {
    Commit first{.settings = catalog_.settings(),
                 .mounts = {catalog_.mounts().begin(), catalog_.mounts().end()}};
    for (const StoredDocument& document : catalog_.documents()) {
      if (document.rows == 0) first.documents.push_back(document);
    }
    restate(std::move(first));
    for (const Part& part : catalog_.manifest().parts) {
      restate({.parts = {part}, .documents = catalog_.documents_in(part.name)});
    }
  });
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
