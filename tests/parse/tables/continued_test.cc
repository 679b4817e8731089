// Tables that go on over pages.
#include <gmock/gmock.h>

#include "parse/tables/drawing.h"

namespace octavo::parsing {
namespace {

using testing::ElementsAre;
using testing::EndsWith;

std::vector<Drawing> two_pages(const Rows& second, const Borders& xs = {100, 220, 300, 380}) {
  return {Drawing(1).table(fruit, Ruled::everywhere, {100, 220, 300, 380}, 650),
          Drawing(2).table(second, Ruled::everywhere, xs, 80)};
}

TEST(ContinuedTables, AreJoinedWithOrWithoutARepeatedHeader) {
  const Rows more = {{"Figs", "40", "7.25"}, {"Dates", "6", "9.90"}};
  const Rows headed = {fruit[0], more[0], more[1]};
  const std::string whole = fruit_text + "/Figs|40|7.25/Dates|6|9.90";
  EXPECT_THAT(tables_of(two_pages(more)), ElementsAre(whole));
  EXPECT_THAT(tables_of(two_pages(headed)), ElementsAre(whole));
  const Block table = blocks_of(two_pages(headed)).front();
  EXPECT_EQ(table.places.size(), 2);
  EXPECT_EQ(table.cells.back().page, 2);
}

TEST(ContinuedTables, MendARowThatThePageCuts) {
  const Borders xs = {100, 220, 300, 380};
  const Strings header = {"Term", "Meaning", "Uses"};
  const Rows first = {header, {"Task", "Some work", "3"}, {"Lease", "A claim that", "7"}};
  const Strings rest = {"", "expires", ""};
  const Strings last = {"Shard", "One log", "2"};
  for (const Rows& second : {Rows{rest, last, last}, Rows{header, rest, last, last}}) {
    EXPECT_THAT(
        tables_of({Drawing(1).table(first, Ruled::everywhere, xs, 650),
                   Drawing(2).table(second, Ruled::everywhere, xs, 80)}),
        ElementsAre(EndsWith("3/Lease|A claim that expires|7/Shard|One log|2/Shard|One log|2")));
  }
  EXPECT_THAT(
      tables_of({Drawing(1).table(first, Ruled::everywhere, xs, 650),
                 Drawing(2).table({header, {"", "or a loan", "4"}}, Ruled::everywhere, xs, 80)}),
      ElementsAre(EndsWith("/Lease|A claim that|7/|or a loan|4")));
}

TEST(ContinuedTables, StayApartOnRequest) {
  EXPECT_THAT(tables_of(two_pages(fruit), false), ElementsAre(fruit_text, fruit_text));
}

TEST(ContinuedTables, StayApartWithOtherHeadersOrColumns) {
  Rows other = fruit;
  other[0][0] = "Stock";
  EXPECT_EQ(tables_of(two_pages(other)).size(), 2);
  EXPECT_EQ(tables_of(two_pages({fruit[1], fruit[2]}, {100, 160, 220, 380})).size(), 2);
}

TEST(ContinuedTables, KeepRowsThatHappenToRepeat) {
  const Rows data = {fruit[1], fruit[2]};
  const std::vector<Drawing> pages = {
      Drawing(1).table(data, Ruled::everywhere, {100, 220, 300, 380}, 650),
      Drawing(2).table(data, Ruled::everywhere, {100, 220, 300, 380}, 80)};
  EXPECT_THAT(tables_of(pages),
              ElementsAre("Apples|120|3.50/Pears|85|4.10/Apples|120|3.50/Pears|85|4.10"));
}

}  // namespace
}  // namespace octavo::parsing
