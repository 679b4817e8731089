#include "ingest/chunker.h"

#include <gmock/gmock.h>

#include <random>
#include <set>
#include <sstream>

#include "base/error.h"

namespace octavo::ingestion {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::StartsWith;

std::vector<std::string> words_of(std::string_view text) {
  std::istringstream stream{std::string{text}};
  return {std::istream_iterator<std::string>{stream}, {}};
}

// A token for each eight bytes of a word, and two special ones.
int count_tokens(std::string_view text) {
  int tokens = 2;
  for (const std::string& word : words_of(text)) tokens += static_cast<int>(word.size() + 7) / 8;
  return tokens;
}

Block block(BlockKind kind, std::string text, int page = 1, int level = 0) {
  return {.kind = kind, .level = level, .text = std::move(text), .places = {{page, {1, 2, 3, 4}}}};
}
Block paragraph(std::string text, int page = 1) {
  return block(BlockKind::paragraph, std::move(text), page);
}
Block heading(int level, std::string text) {
  return block(BlockKind::heading, std::move(text), 1, level);
}

std::vector<Chunk> chunks_of(std::vector<Block> blocks, int max_tokens, int overlap = 0) {
  std::vector<Chunk> chunks;
  for (auto& [chunk, tokens] :
       chunk_document({.blocks = std::move(blocks)}, {max_tokens, count_tokens, overlap})) {
    EXPECT_EQ(tokens, count_tokens(chunk.text));
    EXPECT_LE(tokens, max_tokens);
    chunks.push_back(std::move(chunk));
  }
  return chunks;
}

std::vector<std::string> texts_of(std::vector<Block> blocks, int max_tokens, int overlap = 0) {
  std::vector<std::string> texts;
  for (const Chunk& chunk : chunks_of(std::move(blocks), max_tokens, overlap))
    texts.push_back(chunk.text);
  return texts;
}

TEST(Chunker, ChunksStayInTheirSectionsAndOpenWithTheirHeadings) {
  const auto chunks = chunks_of({heading(1, "Guide"), heading(2, "Setup"), paragraph("One."),
                                 paragraph("Two."), heading(2, "Use"), paragraph("Three.")},
                                64);
  ASSERT_EQ(chunks.size(), 2);
  EXPECT_EQ(chunks[0].text, "Guide\nSetup\n\nOne.\n\nTwo.");
  EXPECT_EQ(chunks[1].text, "Guide\nUse\n\nThree.");
  EXPECT_THAT(chunks[1].headings, ElementsAre("Guide", "Use"));
}

TEST(Chunker, HeadingWithNoBodyIsKept) {
  EXPECT_THAT(texts_of({heading(1, "Empty"), heading(1, "Last")}, 64),
              ElementsAre("Empty", "Last"));
}

TEST(Chunker, LongParagraphIsCutBetweenSentences) {
  EXPECT_THAT(texts_of({paragraph("Ask Dr. Who now. He knows it all. So do we.")}, 8),
              ElementsAre("Ask Dr. Who now.", "He knows it all.", "So do we."));
}

TEST(Chunker, TextWithoutSpacesIsCutBetweenCharacters) {
  std::string text;
  for (int count = 0; count < 100; ++count) text += "語";
  std::string joined;
  for (const std::string& part : texts_of({paragraph(text)}, 8)) {
    EXPECT_EQ(part.size() % 3, 0);
    joined += part;
  }
  EXPECT_EQ(joined, text);
}

TEST(Chunker, FurnitureIsLeftOut) {
  EXPECT_THAT(texts_of({block(BlockKind::page_header, "Draft"), paragraph("Body."),
                        block(BlockKind::page_footer, "7")},
                       64),
              ElementsAre("Body."));
}

TEST(Chunker, EachChunkNamesOnlyThePagesOfItsOwnText) {
  Block crossing = paragraph("First page words here. Second page words here.");
  crossing.places.push_back({2, {5, 6, 7, 8}, 23});
  const auto apart = chunks_of({crossing}, 7);
  ASSERT_EQ(apart.size(), 2);
  EXPECT_THAT(apart[0].pages, ElementsAre(1));
  EXPECT_THAT(apart[1].boxes, ElementsAre(PageBox{2, {5, 6, 7, 8}}));
  EXPECT_THAT(chunks_of({crossing}, 64)[0].pages, ElementsAre(1, 2));
}

TEST(Chunker, LongTableIsCutBetweenRowsAndRepeatsItsHeader) {
  Block table = block(BlockKind::table, "");
  for (int row = 0; row < 30; ++row) {
    table.cells.push_back(
        {.row = row, .header = row == 0, .text = row ? concat("r", row) : "Name"});
    table.cells.push_back(
        {.row = row, .column = 1, .header = row == 0, .text = row ? "9" : "Size"});
  }
  const auto texts = texts_of({table}, 32);
  EXPECT_GT(texts.size(), 2);
  EXPECT_THAT(texts, Each(StartsWith("Name | Size\nr")));
  EXPECT_THAT(texts, Each(testing::EndsWith(" | 9")));

  const auto overlapping = texts_of({paragraph("Intro."), table}, 18, 4);
  EXPECT_EQ(overlapping[0], "Intro.\n\nName | Size\nr1 | 9\nr2 | 9\nr3 | 9\nr4 | 9");
  EXPECT_EQ(overlapping[1], "Name | Size\nr4 | 9\nr5 | 9\nr6 | 9\nr7 | 9");
}

TEST(Chunker, OverlapRepeatsTheLastWordsWithinASection) {
  const auto chunks = chunks_of(
      {paragraph("A b c d e.", 1), paragraph("F g h i.", 2), heading(1, "Next"), paragraph("J k.")},
      9, 2);
  ASSERT_EQ(chunks.size(), 3);
  EXPECT_EQ(chunks[1].text, "d e.\n\nF g h i.");
  EXPECT_THAT(chunks[1].pages, ElementsAre(1, 2));
  EXPECT_EQ(chunks[2].text, "Next\n\nJ k.");
}

TEST(Chunker, TextWithoutSpacesOverlapsToo) {
  std::string text;
  for (int count = 0; count < 400; ++count) text += "語";
  size_t bytes = 0;
  const auto parts = texts_of({paragraph(text)}, 40, 8);
  for (const std::string& part : parts) bytes += part.size();
  EXPECT_GE(bytes, text.size() + 16 * (parts.size() - 1));
  EXPECT_LE(bytes, text.size() + 64 * (parts.size() - 1));
}

TEST(Chunker, EveryWordLandsInAChunkThatFitsAndBodyWordsOnceInOrder) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random{seed};
    std::vector<Block> blocks;
    std::vector<std::string> body;
    std::set<std::string> titles;
    for (int words = 0; blocks.size() < 20;) {
      const bool is_heading = random() % 3 == 0;
      std::string text;
      for (unsigned left = 1 + random() % (random() % 5 == 0 ? 120 : 10); left > 0; --left) {
        const std::string word = concat(is_heading ? "H" : "W", words++, random() % 6 ? "" : ".");
        is_heading ? void(titles.insert(word)) : body.push_back(word);
        text += concat(text.empty() ? "" : random() % 20 ? " " : "\n", word);
      }
      blocks.push_back(is_heading ? heading(1 + static_cast<int>(random() % 4), text)
                                  : paragraph(text));
    }
    std::vector<std::string> found_body;
    std::set<std::string> found_titles;
    const int max_tokens = 8 + static_cast<int>(random() % 80);
    const int overlap = seed % 2 == 0 ? 0 : static_cast<int>(random() % (max_tokens / 2 + 1));
    for (const std::string& text : texts_of(blocks, max_tokens, overlap)) {
      int repeated = 0;
      for (const std::string& word : words_of(text)) {
        if (word[0] == 'H') {
          found_titles.insert(word);
        } else if (std::ranges::count(found_body, word) > 0) {
          ++repeated;
        } else {
          found_body.push_back(word);
        }
      }
      ASSERT_LE(repeated, overlap) << "seed " << seed;
    }
    ASSERT_EQ(found_body, body) << "seed " << seed;
    ASSERT_EQ(found_titles, titles) << "seed " << seed;
  }
}

}  // namespace
}  // namespace octavo::ingestion
