#include "ingest/repack.h"

#include <algorithm>
#include <utility>

namespace octavo::ingestion {
namespace {

constexpr size_t min_merged_parts = 4;
constexpr int64_t small_part_rows = full_part_rows / min_merged_parts;

}  // namespace

void add_part(const fs::path& out, std::vector<StoredDocument> documents,
              std::span<const Rows> rows, int dimension, Commit& commit) {
  if (documents.empty()) return;
  commit.parts.push_back(write_part(out, rows, dimension));
  int64_t next_row = 0;
  for (StoredDocument& document : documents) {
    document.part = commit.parts.back().name;
    document.first_row = std::exchange(next_row, next_row + document.rows);
    commit.documents.push_back(std::move(document));
  }
}

void Repacker::add(const StoredDocument& document, const Sighting& file) {
  StoredDocument moved = document;
  moved.file = file;
  if (document.rows == 0) return commit_.documents.push_back(std::move(moved));

  const int dimension = catalog_.settings()->dimension;
  if (std::exchange(old_name_, document.part) != document.part) {
    old_.emplace(out_, *catalog_.part(document.part), dimension);
    line_starts_ = old_->line_starts();
  }
  const size_t begin = line_starts_.at(document.first_row);
  const size_t end = line_starts_.at(document.first_row + document.rows);
  const std::string_view lines = old_->text().substr(begin, end - begin);
  if (file.source == document.file.source) {
    lines_ += lines;
  } else {
    lines_ += lines_for(moved, lines, old_->path().native());
  }
  const auto values =
      old_->vectors().subspan(document.first_row * dimension, document.rows * dimension);
  vectors_.insert(vectors_.end(), values.begin(), values.end());
  documents_.push_back(std::move(moved));
  if (std::ssize(vectors_) >= full_part_rows * dimension) flush();
}

void Repacker::flush() {
  if (documents_.empty()) return;
  add_part(out_, std::exchange(documents_, {}), {{Rows{lines_, vectors_}}},
           catalog_.settings()->dimension, commit_);
  lines_.clear();
  vectors_.clear();
}

std::vector<std::string> parts_to_merge(std::vector<Part> parts) {
  std::erase_if(parts, [](const Part& part) { return part.rows >= small_part_rows; });
  std::ranges::stable_sort(parts, {}, &Part::rows);
  std::vector<std::string> names;
  size_t chosen = 0;
  int64_t rows = 0;
  for (const Part& part : parts) {
    rows += part.rows;
    if (rows > full_part_rows) break;
    names.push_back(part.name);
    if (names.size() >= min_merged_parts && rows >= 2 * part.rows) chosen = names.size();
  }
  names.resize(chosen);
  return names;
}

}  // namespace octavo::ingestion
