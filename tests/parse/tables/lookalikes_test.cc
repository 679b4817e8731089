// What stands in rows and columns, and is no table.
#include <gmock/gmock.h>

#include "parse/tables/drawing.h"

namespace octavo::parsing {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(NotTables, NestedAndBoxedLists) {
  Drawing nested;
  nested.at(100, 200, "a.").at(120, 200, "Make the boat ready");
  nested.table({{"1.", "Open the lid"}, {"2.", "Add water"}, {"3.", "Close it"}, {"4.", "Wait"}},
               Ruled::nowhere, {115, 135, 300}, 202);
  EXPECT_THAT(tables_of({nested}), IsEmpty());
  nested.across(90, 300, 185).across(90, 300, 280).at(100, 175, "Table 1: Not this one");
  EXPECT_THAT(tables_of({nested}), IsEmpty());
}

TEST(NotTables, TheBoxesOfADiagram) {
  Drawing page;
  for (const float x : {100, 220, 340}) {
    page.shade({x, 200, x + 80, 232}).at(x + 5, 212, "Load\nCargo");
  }
  EXPECT_THAT(tables_of({page}), IsEmpty());
}

TEST(NotTables, TheAddressesOfAnInvoice) {
  for (const float stagger : {0, 3, 6, 12}) {
    Drawing page;
    page.at(100, 200, "Bill to", bold).at(100, 212, "Ada Byron\nMill Lane\nAyr\nScotland");
    page.at(300, 200 + stagger, "Ship to", bold);
    page.at(300, 212 + stagger, "Tom Reed\nQuay Street\nWick\nScotland");
    EXPECT_THAT(tables_of({page}), IsEmpty()) << stagger;
  }
}

TEST(NotTables, ListsInTheColumnsOfAPage) {
  Drawing page;
  for (const float x : {50, 320}) {
    page.table({{"1.", "Open the lid"}, {"2.", "Add water"}, {"3.", "Close it"}}, Ruled::nowhere,
               {x, x + 25, x + 200});
    page.at(x, 300, repeated(harbour_text, 3));
  }
  EXPECT_THAT(tables_of({page}), IsEmpty());
}

TEST(NotTables, LooselyJustifiedProse) {
  Drawing page;
  page.at(100, 185, "Table 1: Not this one");
  for (const float y : {200, 236, 272}) {
    page.at(100, y, "boats").at(145, y, "came").at(185, y, "in");
    page.at(100, y + leading, "when").at(145, y + leading, "dusk").at(185, y + leading, "or");
    page.at(100, y + 2 * leading, "the fog lay on the bay");
  }
  EXPECT_THAT(tables_of({page}), IsEmpty());
}

TEST(NotTables, NumberedEquationsInTheTypeOfTheText) {
  const Rows rows = {
      {"a = b", "(1.1)"}, {"c = d", "(1.2)"}, {"e = f", "(1.3)"}, {"g = h", "(1.4)"}};
  EXPECT_THAT(tables_of({Drawing().table(rows, Ruled::nowhere)}), IsEmpty());
}

TEST(NotTables, ContentsWhoseLeadersTouchTheirNumbers) {
  const Rows rows = {{"Aims", ".1"}, {"Method", "4"}, {"Results", ".7"}, {"Outlook", ".19"}};
  EXPECT_THAT(tables_of({Drawing().table(rows, Ruled::nowhere)}), IsEmpty());
}

TEST(NotTables, ContentsOverTheCaptionOfATable) {
  Drawing page;
  page.table({{"1.", "Aims", "1"}, {"2.", "Method", "4"}, {"3.", "Results", "9"}}, Ruled::nowhere,
             {100, 130, 350, 380}, 116);
  page.table(fruit, Ruled::everywhere).at(100, 194, "Table 1: Fruit sold");
  EXPECT_THAT(tables_of({page}), ElementsAre(fruit_text));
}

TEST(NotTables, ColumnsOfProseBetweenThePagesRules) {
  Drawing page;
  page.at(50, 40, "Harbour News", bold).at(320, 40, "Weather", bold);
  page.across(50, 520, 46).across(50, 520, 420);
  page.at(50, 60, repeated(harbour_text, 10)).at(320, 60, repeated(harbour_text, 10));
  EXPECT_THAT(tables_of({page}), IsEmpty());
}

TEST(NotTables, ListsAndContents) {
  const Rows list = {
      {"1.", "Open the lid"}, {"2.", "Add water"}, {"3.", "Close it"}, {"4.", "Wait"}};
  const Rows contents = {{"1.1", "Aims . . . . . .", "1"},
                         {"1.2", "Method . . . . .", "4"},
                         {"1.3", "Results . . . . .", "4"},
                         {"1.4", "Outlook . . . . .", "19"}};
  EXPECT_THAT(tables_of({Drawing().table(list, Ruled::nowhere, {100, 130, 300})}), IsEmpty());
  EXPECT_THAT(tables_of({Drawing().table(contents, Ruled::nowhere, {100, 130, 300, 330})}),
              IsEmpty());
}

TEST(NotTables, BulletedListsSideBySide) {
  Drawing page;
  page.at(100, 200, "Repair", bold).at(100, 212, "• Cheap\n• Quick\n• Brief");
  page.at(250, 200, "Rebuild", bold).at(250, 212, "• Dear\n• Slow\n• Lasting");
  EXPECT_THAT(tables_of({page}), IsEmpty());
}

TEST(NotTables, TheRuledSectionsOfACv) {
  Drawing page;
  for (const float y : {200, 280, 360}) {
    page.across(100, 450, y + 4).at(100, y, "Experience", {13, Face::bold});
    page.at(100, y + 20, "Engineer", bold).at(400, y + 20, "Since 2020");
    page.at(100, y + 34, "Portworks").at(420, y + 34, "Bergen");
    page.at(100, y + 48, "Built a long breakwater.");
  }
  EXPECT_THAT(tables_of({page}), IsEmpty());
}

TEST(NotTables, AnIndex) {
  const Rows rows = {{"anchor . . . . .", "41"},
                     {"boom . . . . . .", "7"},
                     {"cleat . . . . . .", "112"},
                     {"davit . . . . . .", "9"}};
  EXPECT_THAT(tables_of({Drawing().table(rows, Ruled::nowhere, {100, 220, 250})}), IsEmpty());
}

TEST(NotTables, FormulasAndProgramOutput) {
  Drawing formulas;
  Drawing output;
  output.at(100, 140, harbour_text);
  for (int row = 0; row < 5; ++row) {
    const float y = 200 + row * leading;
    formulas.at(100, y, "x", {10, Face::math}).at(130, y, "=", {10, Face::math}).at(160, y, "12");
    output.at(100, y, "core     12     0.5", {10, Face::monospace});
  }
  EXPECT_THAT(tables_of({formulas}), IsEmpty());
  EXPECT_THAT(tables_of({output}), IsEmpty());
}

TEST(NotTables, Pseudocode) {
  const Rows rows = {{"Algorithm 1"},
                     {"1:", "clear the sum", "start"},
                     {"2:", "add each item", "loop"},
                     {"3:", "return the sum", "end"}};
  EXPECT_THAT(tables_of({Drawing().table(rows, Ruled::at_ends_and_header, {100, 130, 300, 380})}),
              IsEmpty());
}

TEST(NotTables, AChartWithGridLines) {
  Drawing page;
  for (int step = 0; step <= 4; ++step) {
    page.across(100, 340, 200 + 20 * step).at(85, 203 + 20 * step, std::to_string(40 - 10 * step));
    page.down(100 + 60 * step, 200, 280);
  }
  for (int point = 0; point < 12; ++point) {
    const int row = point / 4;
    page.at(120 + 60 * (point % 4), 214 + 20 * row, std::to_string(37 - 3 * point));
  }
  EXPECT_THAT(tables_of({page}), IsEmpty());
}

TEST(NotTables, AChartOfStackedBars) {
  Drawing page;
  for (int bar = 0; bar < 4; ++bar) {
    const float x = 100 + 40 * bar;
    const float middle = 228 + 2 * bar;
    page.shade({x, 200, x + 32, middle}, 0xFF0000).shade({x, middle, x + 32, 260}, 0x0000FF);
    page.at(x + 10, 218, std::to_string(46 + 3 * bar))
        .at(x + 10, 248, std::to_string(54 - 3 * bar));
    page.at(x + 5, 272, std::to_string(2020 + bar));
  }
  EXPECT_THAT(tables_of({page}), IsEmpty());
}

}  // namespace
}  // namespace octavo::parsing
