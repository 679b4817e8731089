#include "ingest/parts.h"

#include <fmt/chrono.h>
#include <fnmatch.h>

#include <chrono>
#include <random>

#include "base/error.h"
#include "ingest/npy.h"

namespace octavo::ingestion {
namespace {

std::string new_part_name() {
  const auto now = std::chrono::system_clock::now();
  const auto millisecond = now.time_since_epoch() / std::chrono::milliseconds{1} % 1000;
  return fmt::format("part-{:%Y%m%dT%H%M%S}{:03}-{:08x}", fmt::gmtime(now), millisecond,
                     std::random_device{}());
}

Error altered(const fs::path& path) {
  return {Code::damaged, concat(path, " has been cut short or altered")};
}

}  // namespace

fs::path chunks_path(const fs::path& out, std::string_view part) {
  return out / "chunks" / concat(part, ".jsonl");
}

fs::path vectors_path(const fs::path& out, std::string_view part) {
  return out / "vectors" / concat(part, ".npy");
}

bool is_part_name(const std::string& name) {
  static const std::string pattern =
      concat("part-", std::string(8, '?'), "T", std::string(9, '?'), "-", std::string(8, '?'));
  return fnmatch(pattern.c_str(), name.c_str(), FNM_PATHNAME) == 0;
}

Part write_part(const fs::path& out, std::span<const Rows> rows, int dimension) {
  Part part{new_part_name()};
  for (const Rows& some : rows) {
    part.rows += static_cast<int64_t>(some.vectors.size()) / dimension;
    part.chunks_bytes += some.lines.size();
  }
  File chunks{chunks_path(out, part.name), File::Mode::replace};
  File vectors{vectors_path(out, part.name), File::Mode::replace};
  vectors.write(npy_header(part.rows, dimension));
  for (const Rows& some : rows) {
    chunks.write(some.lines);
    vectors.write(bytes_of(some.vectors));
  }
  for (File* file : {&chunks, &vectors}) {
    file->sync();
    sync_folder(file->path().parent_path());
  }
  return part;
}

MappedPart::MappedPart(const fs::path& out, const Part& part, int dimension)
    : path_(chunks_path(out, part.name)),
      rows_(part.rows),
      chunks_(path_),
      vectors_(vectors_path(out, part.name)) {
  if (text().size() != part.chunks_bytes) throw altered(path_);
  if (!vectors_.bytes().starts_with(npy_header(rows_, dimension)) ||
      vectors_.bytes().size() != npy_header_bytes + rows_ * dimension * sizeof(float)) {
    throw altered(vectors_path(out, part.name));
  }
}

std::span<const float> MappedPart::vectors() const {
  const std::string_view bytes = vectors_.bytes().substr(npy_header_bytes);
  return {reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)};
}

std::vector<size_t> MappedPart::line_starts() const {
  std::vector<size_t> starts{0};
  for (size_t end = 0; (end = text().find('\n', end)) != std::string_view::npos;) {
    starts.push_back(++end);
  }
  if (starts.size() != rows_ + 1) throw altered(path_);
  return starts;
}

}  // namespace octavo::ingestion
