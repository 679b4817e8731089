// A part's two files, which match row for row and never change once written.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "ingest/records.h"

namespace octavo::ingestion {

fs::path chunks_path(const fs::path& out, std::string_view part);
fs::path vectors_path(const fs::path& out, std::string_view part);

// Whether write_part could have chosen the name.
bool is_part_name(const std::string& name);

struct Rows {
  std::string_view lines;
  std::span<const float> vectors;
};

// Writes and syncs a part under a name that no other has. Names sort by the time of writing.
Part write_part(const fs::path& out, std::span<const Rows> rows, int dimension);

class MappedPart {
 public:
  // Throws Code::not_found or Code::damaged unless the files have the sizes that `part` implies.
  MappedPart(const fs::path& out, const Part& part, int dimension);

  const fs::path& path() const { return path_; }  // Of the chunks.
  std::string_view text() const { return chunks_.bytes(); }
  std::span<const float> vectors() const;

  // Where each row's line begins in text(), and last, where the text ends.
  std::vector<size_t> line_starts() const;

 private:
  fs::path path_;
  size_t rows_;
  MappedFile chunks_;
  MappedFile vectors_;
};

}  // namespace octavo::ingestion
