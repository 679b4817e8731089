#include "parse/tables/tables.h"

#include <gmock/gmock.h>

#include "parse/tables/drawing.h"

namespace octavo::parsing {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class AnyRuling : public testing::TestWithParam<Ruled> {};

TEST_P(AnyRuling, GivesTheSameCells) {
  Drawing page;
  page.at(100, 140, harbour_text);
  page.table(fruit, GetParam()).at(100, 310, harbour_text);
  EXPECT_THAT(tables_of({page}), ElementsAre(fruit_text));
}

TEST_P(AnyRuling, GivesTheSameCellsSideways) {
  EXPECT_THAT(tables_of({Drawing().table(fruit, GetParam()).turn_all()}), ElementsAre(fruit_text));
}

TEST_P(AnyRuling, KeepsWrappedLinesInTheirCell) {
  const Rows rows = {{"Port", "Ships", "Tons"},
                     {"Old Harbour of\nSaint Anne", "12", "900"},
                     {"Leith", "7", "450"},
                     {"Docks on the\nriver", "30", "75"}};
  for (const float padding : {0.0F, 6.0F}) {
    EXPECT_THAT(tables_of({Drawing().table(rows, GetParam(), {100, 220, 300, 380}, 200, padding)}),
                ElementsAre("*Port|*Ships|*Tons/Old Harbour of Saint Anne|12|900/Leith|7|450/"
                            "Docks on the river|30|75"));
  }
}

TEST_P(AnyRuling, LeavesEmptyCellsEmpty) {
  Rows rows = fruit;
  rows[0][0] = rows[2][1] = "";
  EXPECT_THAT(tables_of({Drawing().table(rows, GetParam())}),
              ElementsAre("|*Crates|*Price/Apples|120|3.50/Pears||4.10/Plums|9|12.00"));
}

TEST_P(AnyRuling, LeavesCaptionsAndNotesOutside) {
  Drawing page;
  page.at(100, 190, "Table 1: Fruit sold");
  page.table(fruit, GetParam()).at(100, 286, "Source: the market's books for the year.", {8});
  page.at(100, 320, "Table 2: Fruit bought");
  page.table(fruit, GetParam(), {100, 220, 300, 380}, 330);
  EXPECT_THAT(tables_of({page}), ElementsAre(fruit_text, fruit_text));
}

TEST_P(AnyRuling, FindsATableBesideAColumnOfProse) {
  Drawing page;
  page.table(fruit, GetParam(), {50, 130, 200, 270}).at(300, 116, repeated(harbour_text, 8));
  EXPECT_THAT(tables_of({page}), ElementsAre(fruit_text));
}

TEST_P(AnyRuling, KeepsTablesSideBySideApart) {
  Drawing page;
  page.table(fruit, GetParam(), {50, 130, 200, 270}).table(fruit, GetParam(), {280, 360, 430, 500});
  EXPECT_THAT(tables_of({page}), ElementsAre(fruit_text, fruit_text));
}

INSTANTIATE_TEST_SUITE_P(Tables, AnyRuling,
                         testing::Values(Ruled::nowhere, Ruled::at_ends_and_header,
                                         Ruled::between_rows, Ruled::everywhere));

TEST(Tables, MissingRulingsMakeSpans) {
  Drawing page;
  page.across(100, 340, 200).across(180, 340, 220).across(100, 340, 240);
  page.across(180, 340, 260).across(100, 340, 280);
  page.down(100, 200, 280).down(180, 200, 280).down(260, 220, 280).down(340, 200, 280);
  page.at(105, 224, "Team").at(245, 214, "Goals").at(185, 234, "For").at(265, 234, "Against");
  page.at(105, 254, "Reds").at(185, 254, "3").at(265, 254, "1").at(185, 274, "2").at(265, 274, "0");
  EXPECT_THAT(tables_of({page}),
              ElementsAre("*Team[2x1]|*Goals[1x2]/|*For|*Against/Reds[2x1]|3|1/|2|0"));
}

TEST(Tables, AShortRuleShowsTheColumnsOfAHeading) {
  Drawing page;
  page.across(100, 460, 182).across(222, 335, 199).across(342, 455, 199);
  page.at(265, 194, "Men").at(385, 194, "Women");
  page.table({{"Town", "Old", "Young", "Old", "Young"},
              {"Ayr", "1", "2", "3", "4"},
              {"Wick", "5", "6", "7", "8"}},
             Ruled::nowhere, {100, 220, 280, 340, 400, 460});
  page.across(100, 460, 218).across(100, 460, 254);
  EXPECT_THAT(tables_of({page}), ElementsAre("*Town[2x1]|*Men[1x2]||*Women[1x2]/"
                                             "|*Old|*Young|*Old|*Young/Ayr|1|2|3|4/Wick|5|6|7|8"));
}

TEST(Tables, RecordsBetweenTwoRulingsAreRows) {
  Drawing page;
  page.table(fruit, Ruled::at_ends_and_header);
  for (const float x : {100, 220, 300, 380}) page.down(x, 200, 272);
  EXPECT_THAT(tables_of({page}), ElementsAre(fruit_text));
}

TEST(Tables, ShadingStandsForRulings) {
  Drawing page;
  page.table({{"Term", "Meaning"}, {"Lease", "A claim.\nIt expires."}, {"Shard", "One log."}},
             Ruled::nowhere, {100, 220, 380});
  page.shade({100, 200, 380, 218}).shade({100, 248, 380, 266});
  EXPECT_THAT(tables_of({page}),
              ElementsAre("*Term|*Meaning/Lease|A claim. It expires./Shard|One log."));
}

TEST(Tables, ASolidHeaderOverWalledCellsIsOneRow) {
  Drawing page;
  page.table({{"Port", "Ship", "Flag"}, {"Ayr", "Tern", "Red"}, {"Wick", "Gull", "Blue"}},
             Ruled::between_rows);
  for (const float x : {100, 220, 300, 380}) page.down(x, 218, 254);
  EXPECT_THAT(tables_of({page.shade({100, 200, 380, 218})}),
              ElementsAre("*Port|*Ship|*Flag/Ayr|Tern|Red/Wick|Gull|Blue"));
}

TEST(Tables, OfASpreadsheetPartNumbersFromTheTextThatTouchesThem) {
  Drawing page;
  float y = 200;
  for (const Strings& row : Rows{{"Item", "Count", "Place"},
                                 {"Rope", "7", "Shed"},
                                 {"Paint", "120", "Yard"},
                                 {"Tar", "35", "Loft"}}) {
    y += leading;
    page.at(100, y, row[0]).at(220 - 5 * row[1].size(), y, row[1]).at(222, y, row[2]);
  }
  EXPECT_THAT(tables_of({page}),
              ElementsAre("*Item|*Count|*Place/Rope|7|Shed/Paint|120|Yard/Tar|35|Loft"));
}

TEST(Tables, AWrappedCellStaysInItsColumnWhereWallsAreMissing) {
  Drawing page;
  page.table({fruit[0], fruit[1], fruit[2], {"Figs", "9", "Not yet\nagreed"}}, Ruled::between_rows);
  for (const float x : {100, 220, 300, 380}) page.down(x, 200, x == 100 || x == 380 ? 284 : 254);
  EXPECT_THAT(tables_of({page}), ElementsAre(EndsWith("/Figs|9|Not yet agreed")));
}

TEST(Tables, EndAtAFrameThatHoldsTheirHeader) {
  Drawing page;
  page.at(105, 192, "i=1").at(305, 192, "2").at(225, 192, "n");
  page.at(105, 212, "Fruit", bold).at(225, 212, "Crates", bold).at(305, 212, "Price", bold);
  page.table({{""}, fruit[1], fruit[2], fruit[3]}, Ruled::everywhere);
  EXPECT_THAT(tables_of({page}), ElementsAre(fruit_text));
}

TEST(Tables, AccountsKeepTheirLabelsAndCurrencySigns) {
  Drawing page;
  page.at(320, 200, "2022").at(400, 200, "2023");
  page.at(100, 214, "Sales")
      .at(290, 214, "$")
      .at(320, 214, "900")
      .at(370, 214, "$")
      .at(400, 214, "950");
  page.at(100, 228, "Costs").at(320, 228, "(70)").at(400, 228, "(80)");
  page.at(100, 242, "Margin").at(320, 242, "830").at(400, 242, "870");
  page.at(100, 256, "Tax").at(320, 256, "(30)").at(400, 256, "(40)");
  page.at(100, 270, "Profit").at(320, 270, "800").at(400, 270, "830");
  page.across(285, 425, 232).across(285, 425, 260);
  EXPECT_THAT(tables_of({page}), ElementsAre("|*2022|*2023/Sales|$ 900|$ 950/Costs|(70)|(80)/"
                                             "Margin|830|870/Tax|(30)|(40)/Profit|800|830"));
}

TEST(Tables, LeadersGoButAnEllipsisStays) {
  const Rows rows = {{"State", "Farms", "Mills"},
                     {"Iowa..........", "12", "..."},
                     {"Ohio . . . . .", "31", "4"},
                     {"Utah ........", "7", "2"}};
  const std::vector<Block> blocks = blocks_of({Drawing().table(rows, Ruled::at_ends_and_header)});
  ASSERT_EQ(blocks.size(), 1);
  EXPECT_EQ(describe_cells(blocks[0]), "*State|*Farms|*Mills/Iowa|12|.../Ohio|31|4/Utah|7|2");
}

TEST(Tables, TurnedHeadingsJoinTheirColumns) {
  Drawing page;
  page.content.page = {1, 800, 600};
  page.at(204, 350, "Crates").at(204, 270, "Price").turn();
  Rows rows = fruit;
  rows[0] = {"Fruit\n\n"};
  page.table(rows, Ruled::everywhere);
  EXPECT_THAT(tables_of({page}), ElementsAre(fruit_text));
  EXPECT_EQ(blocks_of({page}).size(), 1);
}

TEST(Tables, TagsVouchForATableOfWords) {
  const Rows rows = {{"Owner", "Ada"}, {"State", "Open"}};
  Drawing page;
  EXPECT_THAT(tables_of({Drawing().table(rows, Ruled::nowhere)}), IsEmpty());
  std::vector<Tag>& tags = page.content.tags = {{"Table"}};
  for (size_t row = 0; row < rows.size(); ++row) {
    const auto row_tag = static_cast<int32_t>(tags.size());
    tags.insert(tags.end(), {{"TR", 0}, {"TD", row_tag}, {"TD", row_tag}});
    page.at(100, 200 + row * leading, rows[row][0], {.tag = row_tag + 1});
    page.at(200, 200 + row * leading, rows[row][1], {.tag = row_tag + 2});
  }
  EXPECT_THAT(tables_of({page}), ElementsAre("*Owner|*Ada/State|Open"));
}

TEST(Tables, AFormToFillInIsATable) {
  const Rows rows = {{"Trial", "Mass", "Volume"}, {"First"}, {"Second"}, {"Third"}};
  EXPECT_THAT(tables_of({Drawing().table(rows, Ruled::everywhere)}),
              ElementsAre("*Trial|*Mass|*Volume/First/Second/Third"));
}

TEST(Tables, ABillMayHaveOneItem) {
  Drawing page;
  page.table({fruit[0], fruit[1]}, Ruled::nowhere).across(100, 380, 218);
  EXPECT_THAT(tables_of({page}), ElementsAre("*Fruit|*Crates|*Price/Apples|120|3.50"));
}

TEST(Tables, ATimetableNeedsNoRulings) {
  const Rows rows = {{"09:00", "Welcome", "Ada"},
                     {"09:30", "Wall", "Tom"},
                     {"10:15", "Budget", "Maria"},
                     {"11:00", "Close", "All"}};
  EXPECT_THAT(tables_of({Drawing().table(rows, Ruled::nowhere)}),
              ElementsAre(EndsWith("/11:00|Close|All")));
}

TEST(Tables, BlankLinesPartTheRowsBetweenWalls) {
  const Rows rows = {
      {"Term", "Meaning"}, {"Lease", "A claim that\nexpires"}, {"Shard", "One log of\ntasks"}};
  Drawing page;
  page.table(rows, Ruled::at_ends_and_header, {100, 220, 380}, 200, 12);
  for (const float x : {100, 220, 380}) page.down(x, 200, 296);
  EXPECT_THAT(tables_of({page}),
              ElementsAre("*Term|*Meaning/Lease|A claim that expires/Shard|One log of tasks"));
}

TEST(Tables, RulingsMayBreakOffBetweenColumns) {
  Drawing page;
  page.table({{"Term", "Meaning"}, {"Lease", "A claim"}, {"Shard", "One log"}}, Ruled::nowhere);
  for (const float y : {200, 218, 254}) page.across(100, 216, y).across(222, 300, y);
  EXPECT_THAT(tables_of({page}), ElementsAre("*Term|*Meaning/Lease|A claim/Shard|One log"));
}

TEST(Tables, ShadedCellsShowTheColumnsOfAHeading) {
  Drawing page;
  page.table(fruit, Ruled::nowhere).across(100, 380, 272).at(225, 194, "Sold");
  page.shade({100, 182, 220, 218}).shade({220, 182, 380, 200});
  page.shade({220, 200, 300, 218}).shade({300, 200, 380, 218});
  EXPECT_THAT(tables_of({page}),
              ElementsAre(StartsWith("*Fruit[2x1]|*Sold[1x2]/|*Crates|*Price/Apples|")));
}

TEST(Tables, WhiteLinesPartShading) {
  Drawing page;
  page.table({{"Term", "Meaning"}, {"Lease", "A claim.\nIt expires."}}, Ruled::nowhere);
  page.shade({100, 200, 300, 248}).shade({100, 217.5F, 300, 218.5F}, 0xFFFFFF);
  page.shade({219.5F, 200, 220.5F, 248}, 0xFFFFFF);
  EXPECT_THAT(tables_of({page}), ElementsAre("*Term|*Meaning/Lease|A claim. It expires."));
}

TEST(Tables, ColumnsMayBeLittleMoreThanASpaceApart) {
  const Rows rows = {
      {"Port", "Flag", "Cargo"}, {"Ayr", "Blue", "Dry coal"}, {"Wick", "Gold", "Wet fish"}};
  EXPECT_THAT(tables_of({Drawing().table(rows, Ruled::between_rows, {100, 220, 247.2F, 380})}),
              ElementsAre("*Port|*Flag|*Cargo/Ayr|Blue|Dry coal/Wick|Gold|Wet fish"));
}

TEST(Tables, JustifiedCellsMakeNoColumns) {
  Drawing page;
  page.table({{"Port", "Ships"}}, Ruled::between_rows, {100, 220, 300});
  for (const float y : {230, 260}) {
    page.at(105, y, "Docks").at(190, y, "along").at(105, y + leading, "rivers").at(225, y, "12");
  }
  EXPECT_THAT(tables_of({page.across(100, 300, 280)}),
              ElementsAre("*Port|*Ships/Docks along rivers|12/Docks along rivers|12"));
}

TEST(Tables, CurrencySignsStayWithTheirAmountsInWideCells) {
  Drawing page;
  page.table({{"Item", "Cost"}}, Ruled::everywhere, {100, 200, 340});
  for (const float y : {230, 248, 266}) {
    page.across(100, 340, y + 6).at(105, y, "Rope").at(205, y, "$").at(320, y, "12");
  }
  for (const float x : {100, 200, 340}) page.down(x, 218, 272);
  EXPECT_THAT(tables_of({page}), ElementsAre("*Item|*Cost" + repeated("/Rope|$ 12", 3)));
}

TEST(Tables, RowsOfWordsNeedNoRulingsBetweenWalls) {
  const Rows rows = {{"Term", "Meaning", "Kind"},
                     {"Lease", "A claim that\nexpires", "Time"},
                     {"Shard", "One log", "Space"}};
  Drawing page;
  page.table(rows, Ruled::at_ends_and_header, {100, 220, 300, 380}, 200, 0);
  for (const float x : {100, 220, 300, 380}) page.down(x, 200, 248);
  EXPECT_THAT(tables_of({page}),
              ElementsAre(EndsWith("/Lease|A claim that expires|Time/Shard|One log|Space")));
}

TEST(Tables, ACentredSectionHeadingSpansItsRow) {
  Drawing page;
  page.table({fruit[0], fruit[1], {""}, fruit[2], fruit[3]}, Ruled::at_ends_and_header);
  page.at(225, 248, "Winter");
  EXPECT_THAT(tables_of({page}), ElementsAre(HasSubstr("3.50/Winter[1x3]/Pears")));
}

TEST(Tables, ColumnNumbersAreARowOfTheHeader) {
  Drawing page;
  page.table({fruit[0], {"", "(1)", "(2)"}, fruit[1], fruit[2]}, Ruled::nowhere);
  page.across(100, 380, 200).across(100, 380, 236).across(100, 380, 272);
  EXPECT_THAT(tables_of({page}), ElementsAre(HasSubstr("*Crates|*Price/|*(1)|*(2)/Apples")));
}

TEST(Tables, VerticalRulingsAloneAreNoDiagram) {
  Drawing page;
  page.table({fruit[0], fruit[1], fruit[2]}, Ruled::nowhere);
  for (const float x : {100, 220, 300, 380}) page.down(x, 200, 254);
  EXPECT_THAT(tables_of({page}), ElementsAre(EndsWith("/Pears|85|4.10")));
}

TEST(Tables, DashesStandForNumbers) {
  const Rows rows = {{"Port", "Ships"}, {"Ayr", "-"},   {"Wick", "12"},
                     {"Oban", "-"},     {"Troon", "7"}, {"Leith", "-"}};
  EXPECT_THAT(tables_of({Drawing().table(rows, Ruled::nowhere)}),
              ElementsAre("*Port|*Ships/Ayr|-/Wick|12/Oban|-/Troon|7/Leith|-"));
}

TEST(Tables, PairsOfWordsNeedOnlyARulingAtEachEnd) {
  Drawing page;
  page.table({{"Owner", "Ada"}, {"State", "Open"}, {"Port", "Ayr"}, {"Flag", "Red"}},
             Ruled::nowhere);
  EXPECT_THAT(tables_of({page.across(100, 300, 200).across(100, 300, 272)}),
              ElementsAre(EndsWith("Ada/State|Open/Port|Ayr/Flag|Red")));
}

TEST(Tables, LeaveOutANumberedHeadingAndTheNextTable) {
  Drawing page;
  page.at(105, 192, "3.2").at(135, 192, "What the market sold in the last year");
  page.table(fruit, Ruled::everywhere).table(fruit, Ruled::everywhere, {100, 220, 300, 380}, 285);
  EXPECT_THAT(tables_of({page}), ElementsAre(fruit_text, fruit_text));
}

TEST(Tables, CellsHaveTheBoxesThatTheirRulingsDraw) {
  const std::vector<Block> blocks = blocks_of({Drawing(3).table(fruit, Ruled::everywhere)});
  ASSERT_EQ(blocks.size(), 1);
  EXPECT_THAT(blocks[0].places, ElementsAre(Place{3, {100, 200, 380, 272}}));
  EXPECT_EQ(blocks[0].cells[4], (Cell{1, 1, 1, 1, false, "120", 3, {220, 218, 300, 236}}));
}

TEST(DetectedTables, NeedNoRulingsAndNoExactBox) {
  Drawing page;
  page.at(100, 190, "Table 1: Owners").at(300, 190, repeated(harbour_text, 2));
  page.table({{"Owner", "Ada"}, {"State", "Open"}}, Ruled::nowhere, {100, 220, 290});
  std::vector<Sheet> sheets = make_sheets(page.content);
  const std::vector<Box> regions{{110, 180, 310, 240}, {100, 200, 290, 240}, {300, 180, 500, 260}};
  const std::vector<Inset> tables = take_tables_in(sheets.front(), {}, regions);
  ASSERT_EQ(tables.size(), 1);
  EXPECT_EQ(describe_cells(tables[0].draft.block), "*Owner|*Ada/State|Open");
  EXPECT_EQ(spell_word(sheets.front(), sheets.front().words.front()), "Table");
}

}  // namespace
}  // namespace octavo::parsing
