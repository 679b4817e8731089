#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "base/scratch_folder.h"
#include "base/throws.h"
#include "ingest/cosine.h"
#include "ingest/repack.h"
#include "ingest/snapshot.h"
#include "ingest/writer.h"

namespace octavo::ingestion {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

// Each row's text is its source and value, and its vector holds that value twice.
EmbeddedDocument document(const std::string& source, const std::vector<int>& values) {
  EmbeddedDocument made{{.file = {source, "/" + source}, .rows = std::ssize(values), .pages = 1}};
  for (const int value : values) {
    made.lines += to_line(Chunk{.text = concat(source, value)});
    made.vectors.insert(made.vectors.end(), 2, static_cast<float>(value));
  }
  return made;
}

std::vector<std::string> rows_of(const Snapshot& snapshot) {
  std::vector<std::string> rows;
  for (const MappedPart& part : snapshot.parts) {
    const std::vector<size_t> starts = part.line_starts();
    for (size_t row = 0; row + 1 < starts.size(); ++row) {
      const auto line = part.text().substr(starts[row], starts[row + 1] - starts[row]);
      rows.push_back(chunk_from(line, "a line").text);
      EXPECT_EQ(rows.back().substr(1), concat(static_cast<int>(part.vectors()[2 * row + 1])));
    }
  }
  return rows;
}

class Folder : public testing::Test {
 protected:
  void SetUp() override {
    writer.emplace(out);
    writer->commit({.settings = Settings{.dimension = 2}});
    writer->store({{document("a", {1, 2}), document("b", {3}), document("c", {4, 5})}});
  }

  void reopen() {
    writer.reset();
    writer.emplace(out);
  }

  auto files_in(const char* name) const {
    return std::distance(fs::directory_iterator{out / name}, {});
  }

  ScratchFolder scratch;
  fs::path out = scratch / "out";
  std::optional<Writer> writer;
};

TEST_F(Folder, ChangedDocumentReplacesItsRowsAndNoOthers) {
  const Snapshot before = take_snapshot(out);
  writer->store({{document("b", {6, 7})}});
  reopen();
  writer->store({{document("a", {})}});
  EXPECT_THAT(rows_of(take_snapshot(out)), UnorderedElementsAre("c4", "c5", "b6", "b7"));
  EXPECT_EQ(files_in("chunks"), 2);
  EXPECT_EQ(files_in("vectors"), 2);
  EXPECT_EQ(read_manifest(out).totals.documents, 3);
  EXPECT_EQ(read_manifest(out).totals.chunks, 4);
  EXPECT_THAT(rows_of(before), ElementsAre("a1", "a2", "b3", "c4", "c5"));
}

TEST_F(Folder, CommittedDocumentIsRefusedASecondTime) {
  EXPECT_THAT([&] { writer->commit({.documents = {document("b", {}).entry}}); },
              Fails(Code::mismatch, "b is already committed"));
  reopen();
  EXPECT_EQ(writer->catalog().named("b")->rows, 1);
}

TEST_F(Folder, PartWithoutARecordIsRemovedButAUsersFileIsNot) {
  const EmbeddedDocument lost = document("d", {8});
  const Part orphan = write_part(out, {{Rows{lost.lines, lost.vectors}}}, 2);
  replace_file(out / "chunks" / "notes.jsonl", "mine");
  reopen();
  EXPECT_FALSE(fs::exists(chunks_path(out, orphan.name)));
  EXPECT_EQ(files_in("vectors"), 1);
  EXPECT_EQ(read_file(out / "chunks" / "notes.jsonl"), "mine");
}

TEST_F(Folder, RecordWithoutItsManifestIsPublished) {
  for (const std::string& stale : {read_file(manifest_path(out)), std::string{"{\"form"}}) {
    writer->store({{document("d", {8})}});
    replace_file(manifest_path(out), stale);
    reopen();
    EXPECT_THAT(rows_of(take_snapshot(out)), testing::Contains("d8").Times(1));
  }
}

TEST_F(Folder, CommitLogStaysShortAndGivesTheSameFolder) {
  std::vector<EmbeddedDocument> many{document("e", {})};
  for (int number = 0; number < 600; ++number) many.push_back(document(concat(number), {number}));
  writer->commit({.mounts = {"/nas"}});
  writer->store(many);
  const auto log_bytes = [&] {
    uintmax_t bytes = 0;
    for (const auto& file : fs::directory_iterator{commits_path(out)}) bytes += file.file_size();
    return bytes;
  };
  const uintmax_t first_bytes = log_bytes();
  for (int round = 0; round < 12; ++round) {
    writer->store({{document(concat(round), {round})}});
    writer->tidy();
    EXPECT_LT(log_bytes(), 5 * first_bytes);
  }
  const std::string manifest = read_file(manifest_path(out));
  fs::remove(manifest_path(out));
  reopen();
  EXPECT_EQ(read_file(manifest_path(out)), manifest);
  EXPECT_THAT(writer->catalog().mounts(), ElementsAre("/nas"));
}

TEST_F(Folder, KeptFilesFollowTheRecordAlone) {
  writer->commit({.settings = Settings{.dimension = 2, .keep = "md"}});
  const KeptFiles kept{out, "md"};
  EmbeddedDocument recorded = document("d", {});
  writer->store({{recorded}});
  fs::remove(kept.path_of("d"));
  kept.stage(recorded.entry, "recorded");
  kept.stage(document("e", {}).entry, "not recorded");
  reopen();
  EXPECT_EQ(read_file(kept.path_of("d")), "recorded");
  EXPECT_EQ(files_in("parsed"), 1);
  EXPECT_FALSE(fs::exists(staging_path(out)));
}

TEST_F(Folder, EmptiedFolderOfKeptFilesGoesAfterAStop) {
  writer->commit({.settings = Settings{.dimension = 2, .keep = "md"}});
  writer->store({{document("deep/d", {})}});
  writer->commit({.retired_documents = {"deep/d"}});
  make_folders(parsed_path(out) / "deep");
  reopen();
  EXPECT_EQ(files_in("parsed"), 0);
  fs::remove(parsed_path(out));
  EXPECT_NO_THROW(reopen());
}

TEST_F(Folder, SecondWriterIsRefused) {
  EXPECT_THAT([&] { Writer{out}; }, Fails(Code::busy, "another ingest"));
}

TEST_F(Folder, PartsAreKeptWhenTheCommitLogIsGone) {
  writer.reset();
  fs::remove_all(commits_path(out));
  EXPECT_THAT([&] { Writer{out}; }, Fails(Code::mismatch, "commit log"));
  EXPECT_EQ(rows_of(take_snapshot(out)).size(), 5);
}

TEST_F(Folder, LaterAndForeignManifestsAreRefused) {
  writer.reset();
  replace_file(manifest_path(out), R"({"format": "octavo-ingest", "version": 4})");
  EXPECT_THAT([&] { Writer{out}; }, Fails(Code::mismatch, "upgrade"));
  replace_file(manifest_path(out), R"({"name": "a web app"})");
  EXPECT_THAT([&] { Writer{out}; }, Fails(Code::mismatch, "another program's"));
}

TEST_F(Folder, ShortenedPartIsNamed) {
  const fs::path path = vectors_path(out, read_manifest(out).parts[0].name);
  fs::resize_file(path, fs::file_size(path) - 4);
  EXPECT_THAT([&] { take_snapshot(out); }, Fails(Code::damaged, path));
}

TEST(Merging, LeavesFewSmallPartsAndWritesEachRowAFewTimes) {
  for (const unsigned most_rows : {1, 10, 300, 3000}) {
    std::mt19937 random{most_rows};
    std::vector<Part> parts;
    int64_t added = 0;
    int64_t rewritten = 0;
    for (int step = 0; step < 1000; ++step) {
      parts.push_back({concat(step), static_cast<int64_t>(1 + random() % most_rows)});
      added += parts.back().rows;
      for (std::vector<std::string> names; !(names = parts_to_merge(parts)).empty();) {
        Part merged{names[0]};
        std::erase_if(parts, [&](const Part& part) {
          const bool is_merged = std::ranges::count(names, part.name) > 0;
          merged.rows += is_merged ? part.rows : 0;
          return is_merged;
        });
        rewritten += parts.emplace_back(merged).rows;
      }
      ASSERT_LE(std::ranges::count_if(parts, [](const Part& p) { return p.rows < 2048; }), 16);
    }
    EXPECT_LE(rewritten, 6 * added);
  }
}

void expect_plain_cosines(size_t width, size_t count) {
  std::mt19937 random{1};
  std::vector<float> query(width);
  std::vector<float> rows((count + 1) * width);  // The last stays zero.
  const auto draw = [&] { return std::normal_distribution<float>{}(random); };
  std::ranges::generate(query, draw);
  std::generate_n(rows.begin(), count * width, draw);
  const auto dot = [&](const float* a, const float* b) {
    return std::inner_product(a, a + width, b, 0.0);
  };
  std::vector<float> scores(count + 2, 2);
  cosines(query, rows, scores.data());
  for (size_t index = 0; index < count; ++index) {
    const float* row = &rows[index * width];
    const double lengths = std::sqrt(dot(query.data(), query.data()) * dot(row, row));
    EXPECT_NEAR(scores[index], dot(query.data(), row) / lengths, 1e-5);
  }
  EXPECT_EQ(scores[count], 0);
  EXPECT_EQ(scores[count + 1], 2);
}

TEST(Cosines, EqualThePlainFormulaAtEveryWidthAndCount) {
  for (const size_t width : {1, 7, 16, 33, 384}) {
    for (size_t count = 0; count < 10; ++count) expect_plain_cosines(width, count);
  }
}

}  // namespace
}  // namespace octavo::ingestion
