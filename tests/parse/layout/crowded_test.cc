// Layout runs in the caller's process, where no --page-timeout ends it. Each of these pages would
// keep it for ten seconds or more if one of its searches compared everything with everything.
#include <gtest/gtest.h>

#include "parse/tables/drawing.h"

namespace octavo::parsing {
namespace {

Drawing vast_page(float height = 900'000) {
  Drawing page;
  page.content.page = {1, 900'000, height};
  return page;
}

// The pages have no hyphens and no leaders, and a byte for each glyph.
void expect_read_whole(const Drawing& page) {
  const auto count = [](const std::string& text) {
    return std::ranges::count_if(text, [](char c) { return c != ' ' && c != '\n'; });
  };
  size_t characters = 0;
  for (const Block& block : blocks_of({page})) {
    characters += count(block.marker) + count(block.text);
    for (const Cell& cell : block.cells) characters += count(cell.text);
  }
  EXPECT_EQ(characters, page.content.glyphs.size());
}

TEST(CrowdedPages, ARowHasAtMost1024Cells) {
  for (const int columns : {1024, 1025}) {
    Borders xs;
    for (int column = 0; column <= columns; ++column) xs.push_back(10 + 30 * column);
    Drawing page = vast_page();
    page.table(Rows(4, Strings(columns, "25")), Ruled::between_rows, xs);
    EXPECT_EQ(tables_of({page}).size(), columns == 1024 ? 1 : 0);
    expect_read_whole(page);
  }
}

TEST(CrowdedPages, ALongRowOverALongColumn) {
  constexpr int count = 44'000;
  Drawing page = vast_page();
  for (int index = 0; index < count; ++index) page.at(20.0F * index, 100, "7");
  for (int index = 1; index < 74'000; ++index) {
    const float y = 100 + leading * index;
    page.at(20.0F * (count - 2), y, "1").at(20.0F * (count - 1), y, "2");
  }
  expect_read_whole(page);
}

TEST(CrowdedPages, ARulingOfManyPiecesOverManyRows) {
  constexpr int count = 32'000;
  Drawing page = vast_page();
  for (int index = 0; index < count; ++index) {
    const float y = 112 + leading * index;
    page.across(10.0F * index, 10.0F * index + 10, 100).at(5, y, "1").at(60, y, "2");
  }
  expect_read_whole(page.across(0, 10.0F * count, 110 + leading * count));
}

TEST(CrowdedPages, ManyPiecesOfProgramOutput) {
  Drawing page = vast_page();
  page.at(500, 20, repeated("a ", 100'000));
  for (int piece = 0; piece < 8000; ++piece) {
    page.at(10, 100 + 100.0F * piece, repeated("1     5    {\n", 4), {10, Face::monospace});
  }
  expect_read_whole(page);
}

TEST(CrowdedPages, ManySeriesOfNumbersInTheMargin) {
  Drawing page = vast_page(250);
  for (int series = 15'000; series > 0; --series) {
    page.at(14.0F * series, 30, "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15", {9});
  }
  expect_read_whole(page);
}

TEST(CrowdedPages, ManyBarsUnderLongFormulas) {
  Drawing page = vast_page();
  for (int formula = 0; formula < 16; ++formula) {
    const float y = 100 + 100.0F * formula;
    for (int bar = 0; bar < 120; ++bar) page.across(10 + 0.001F * bar, 7012, y + 3);
    page.at(12, y, repeated("x=", 700), {10, Face::math}).at(7012, y + 4, "z", {10, Face::math});
  }
  expect_read_whole(page);
}

TEST(CrowdedPages, ManyLinesUnderOneLongWord) {
  constexpr int letters = 130'000;
  Drawing page = vast_page();
  page.at(0, 100, std::string(letters, 'm'));
  for (int line = 1; line < 32'000; ++line) {
    page.at(0, 100 + leading * line, "a. b");
    page.content.glyphs.back().box.x1 = 5.0F * letters;
  }
  expect_read_whole(page);
}

}  // namespace
}  // namespace octavo::parsing
