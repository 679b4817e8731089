// What holds for every table, however damaged or large.
#include <gmock/gmock.h>

#include <random>

#include "parse/layout/arbitrary.h"
#include "parse/tables/drawing.h"
#include "parse/tables/tables.h"

namespace octavo::parsing {
namespace {

// A table with cells that overflow, rulings that are missing, and strays of each kind on top.
Drawing damaged_table(std::mt19937& random) {
  const Strings texts = {"",
                         "",
                         "7",
                         "12 345",
                         "(9)",
                         "$",
                         "Total",
                         "of the\nrest",
                         "A b\nC d\ne",
                         "x",
                         "A heading that is long"};
  const auto below = [&random](size_t limit) { return random() % limit; };
  Borders xs{50};
  for (size_t columns = 2 + below(6); columns > 0; --columns)
    xs.push_back(xs.back() + 20 + below(60));
  Rows rows(2 + below(9), Strings(xs.size() - 1));
  for (Strings& row : rows) std::ranges::generate(row, [&] { return texts[below(texts.size())]; });
  Drawing page;
  page.content.page = {1, 800, 600};
  if (below(4) == 0) page.at(200 + below(100), 300 + below(250), "Turned");
  page.turn();
  page.table(rows, static_cast<Ruled>(below(4)), xs, 200, below(9));
  std::erase_if(page.content.rules, [&](const Rule&) { return below(8) == 0; });
  for (size_t strays = below(4); strays > 0; --strays) {
    const float x = xs[below(xs.size())];
    const float y = 200 + below(120);
    page.across(x, xs.back(), y).down(x + below(30), y, y + below(90));
    page.shade({x, y, x + below(99), y + below(30)}).at(x, y, texts[below(texts.size())]);
  }
  return page;
}

// Each character of the page is in a cell or still on a sheet, once. Returns the number of tables.
size_t expect_nothing_lost(const Drawing& page) {
  std::string drawn;
  for (const Glyph& glyph : page.content.glyphs) append_utf8(drawn, glyph.code);
  std::vector<Sheet> sheets = make_sheets(page.content);
  const std::vector<Inset> tables = take_tables(sheets.front(), std::span(sheets).subspan(1));
  std::string kept;
  for (const Inset& table : tables) {
    EXPECT_TRUE(has_orderly_cells(table.draft.block)) << describe_cells(table.draft.block);
    for (const Cell& cell : table.draft.block.cells) kept += cell.text;
  }
  for (const Sheet& sheet : sheets) {
    for (const Word& word : sheet.words) {
      for (const Glyph& glyph : sheet.glyphs(word)) append_utf8(kept, glyph.code);
    }
  }
  std::erase(kept, ' ');
  std::ranges::sort(drawn);
  std::ranges::sort(kept);
  EXPECT_TRUE(kept == drawn);
  return tables.size();
}

TEST(AnyTable, KeepsEveryCharacterOnceInCellsThatDoNotOverlap) {
  constexpr unsigned pages = 1500;
  size_t tables = 0;
  for (unsigned seed = 0; seed < pages && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    tables += expect_nothing_lost(damaged_table(random));
  }
  EXPECT_GT(tables, pages / 4);
}

TEST(AnyTable, OfManyThousandCellsIsReadWhole) {
  Borders xs;
  for (int column = 0; column <= 40; ++column) xs.push_back(10 + 30 * column);
  Drawing page;
  page.content.page = {1, 1300, 14400};
  page.table(Rows(700, Strings(40, "25")), Ruled::everywhere, xs);
  std::vector<Sheet> sheets = make_sheets(page.content);
  const std::vector<Inset> tables = take_tables(sheets.front(), {});
  ASSERT_EQ(tables.size(), 1);
  EXPECT_EQ(tables[0].draft.block.cells.size(), 700 * 40);
}

TEST(AnyTable, APagePastTheLimitsKeepsItsText) {
  Drawing page;
  page.content.page = {1, 14400, 14400};
  for (int index = 0; index < 900; ++index) {
    const float x = 400 * (index % 30);
    const int row = index / 30;
    page.table(fruit, Ruled::everywhere, {x, x + 120, x + 200, x + 280},
               200 + 200 * row + index % 7);
  }
  EXPECT_LE(expect_nothing_lost(page), 128);
}

}  // namespace
}  // namespace octavo::parsing
