#include <gmock/gmock.h>

#include <random>

#include "parse/layout/arbitrary.h"
#include "parse/layout/stages.h"

namespace octavo::parsing {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::StartsWith;
using Strings = std::vector<std::string>;

constexpr Type italic{10, Face::italic};
constexpr Type monospace{10, Face::monospace};
constexpr Type math{10, Face::math};
constexpr Type title{20, Face::bold};
constexpr Type section{14, Face::bold};
constexpr Type small{8};

// Three lines, 200 points wide.
const std::string prose =
    "The harbour lay quiet under a grey skies\n"
    "and the boats that had come in overnight\n"
    "were tied along the wall.";

// Each block as its kind, its level if it has one, and its text.
Strings describe(const std::vector<Block>& blocks) {
  static constexpr const char* kinds[] = {
      "p",     "h",      "li",       "code",   "formula", "caption",   "footnote",
      "table", "figure", "contents", "header", "footer",  "watermark", "line_numbers"};
  Strings lines;
  for (const Block& block : blocks) {
    lines.push_back(kinds[static_cast<int>(block.kind)] +
                    (block.level > 0 ? std::to_string(block.level) : "") + ": " + block.text);
  }
  return lines;
}

Strings read(const Typesetter& page) { return describe(lay_out({page})); }

auto is_prose() { return StartsWith("p: The harbour"); }

TEST(Paragraphs, AreSplitBySpaceAndByIndent) {
  Typesetter page;
  page.at(50, 200, prose).at(50, 248, prose).at(65, 284, "An indented line starts anew here and");
  page.at(50, 296, "goes on below.");
  EXPECT_THAT(read(page), ElementsAre(is_prose(), is_prose(),
                                      "p: An indented line starts anew here and goes on below."));
}

TEST(Paragraphs, SurviveDoubleSpacing) {
  Typesetter page;
  for (int line = 0; line < 4; ++line)
    page.at(50, 200 + 24 * line, "Wide Lines Of A Typed Draft Go");
  EXPECT_EQ(read(page).size(), 1);
}

TEST(Paragraphs, GoOnAcrossColumnsAndPagesAroundFurniture) {
  const std::string open = "words that run on to the very end of the\n";
  Typesetter first(1);
  Typesetter second(2);
  first.at(50, 600, open + open + open).at(300, 600, open + open + open).at(300, 770, "1");
  second.at(50, 200, "last page.").at(50, 230, prose).at(300, 770, "2");
  const std::vector<Block> blocks = lay_out({first, second});
  EXPECT_THAT(describe(blocks), ElementsAre(testing::EndsWith("of the last page."), "footer: 1",
                                            is_prose(), "footer: 2"));
  ASSERT_EQ(blocks[0].places.size(), 3);
  EXPECT_EQ(blocks[0].places[2].page, 2);
  EXPECT_EQ(blocks[0].text.substr(blocks[0].places[2].begin), "last page.");
}

TEST(Paragraphs, GoOnFromARaggedLine) {
  Typesetter page;
  page.at(50, 600, prose.substr(0, prose.size() - 6)).at(300, 600, "breakwater. " + prose);
  EXPECT_THAT(read(page), ElementsAre(testing::HasSubstr("along the breakwater.")));
}

TEST(Hyphens, GoUnlessTheyBelongToTheWord) {
  Typesetter page;
  page.at(
      50, 200,
      "A low-key and rather long exam-\nple is kept in this one low-\nkey line of the old Anglo-\n"
      "Saxon kind, both for the pre-\nand post-war years.");
  EXPECT_THAT(read(page), ElementsAre("p: A low-key and rather long example is kept in this one "
                                      "low-key line of the old Anglo-Saxon kind, both for the "
                                      "pre- and post-war years."));
}

TEST(ReadingOrder, FollowsColumnsWhateverTheOrderOfDrawing) {
  Typesetter page;
  for (int row = 0; row < 6; ++row) {
    page.at(300, 230 + 12 * row, "Right column text that fills its width.");
    page.at(50, 230 + 12 * row, "Left column text that fills all of it..");
  }
  page.at(150, 190, "A Title Over Both Columns", title);
  EXPECT_THAT(read(page), ElementsAre("h1: A Title Over Both Columns", StartsWith("p: Left"),
                                      StartsWith("p: Right")));
}

TEST(ReadingOrder, GoesDownALetterWhoseAddressesAreStaggered) {
  Typesetter page;
  page.at(400, 200, "Northwind\nQuay Street\nBristol")
      .at(50, 250, "Jane Okafor\nHarbour Road\nFalmouth");
  page.at(400, 300, "12 March").at(50, 330, "Dear Jane,");
  EXPECT_THAT(read(page).front(), StartsWith("p: Northwind"));
  EXPECT_EQ(read(page).back(), "p: Dear Jane,");
}

TEST(ReadingOrder, FinishesAParagraphBeforeTheBoxThatItIsSetAround) {
  Typesetter page;
  page.at(280, 200, "The wall dates\nfrom long ago.");
  page.at(50, 200,
          "The harbour lay quiet under a grey skies\nand the boats that had come in overnight\n"
          "were tied along the wall, where they stayed until the spring.");
  EXPECT_THAT(read(page), ElementsAre(testing::AllOf(is_prose(), testing::EndsWith("spring.")),
                                      "p: The wall dates from long ago."));
}

TEST(ReadingOrder, TakesASlidesColumnsWholeUnderItsTitle) {
  Typesetter page;
  page.at(125, 170, "Two more options", title)
      .at(50, 230, "Repair\n• Is cheap\n• Lasts for ten years");
  page.at(220, 230, "Rebuild\n• Is dear\n• Lasts for ever");
  EXPECT_THAT(read(page), ElementsAre("h1: Two more options", "p: Repair", "li1: Is cheap",
                                      "li1: Lasts for ten years", "p: Rebuild", "li1: Is dear",
                                      "li1: Lasts for ever"));
}

TEST(ReadingOrder, KeepsTheBlocksOfASidebar) {
  Typesetter page;
  page.content.shapes = {{{40, 170, 160, 600}}, {{52, 219, 55, 222}}, {{52, 231, 55, 234}}};
  page.at(50, 200, "Skills", section).at(62, 224, "Rigging\nPiloting").at(200, 200, prose);
  EXPECT_THAT(read(page), ElementsAre("h1: Skills", "li1: Rigging", "li1: Piloting", is_prose()));
}

TEST(ReadingOrder, LeavesALongLineOfCodeWhole) {
  const std::string code = "for port in ports:\n  moor(port)\n  print(port.name,     port.tide)";
  EXPECT_THAT(read(Typesetter().at(50, 400, prose).at(50, 200, code, monospace)),
              Contains("code: " + code));
}

TEST(Paragraphs, EndAtEachNamedField) {
  EXPECT_THAT(read(Typesetter().at(50, 200, "Sort code: 12-34\nAccount: 5678901")),
              ElementsAre("p: Sort code: 12-34", "p: Account: 5678901"));
}

TEST(Headings, AreJoinedWhereTheirFirstLineWasARowOfItsOwn) {
  const auto heading = [](std::string text, float top) {
    Draft draft{.style = {.size = 20}, .line_count = 1, .opens_column = true};
    draft.block = {.kind = BlockKind::heading,
                   .level = 1,
                   .text = std::move(text),
                   .places = {{1, {50, top, 200, top + 20}}}};
    return draft;
  };
  std::vector<Draft> drafts{heading("Boats of", 40), heading("the harbour", 66),
                            heading("Crews", 120)};
  join_continued(drafts, false);
  ASSERT_EQ(drafts.size(), 2);
  EXPECT_EQ(drafts[0].block.text, "Boats of the harbour");
}

TEST(Headings, MayBeOnlyUnderlined) {
  Typesetter page;
  page.content.rules = {{{50, 251, 105, 251.5F}}};
  page.at(50, 200, prose).at(50, 250, "Spring tide").at(50, 270, prose);
  EXPECT_THAT(read(page), ElementsAre(is_prose(), "h1: Spring tide", is_prose()));
}

TEST(Headings, AreNotTheNameThatSignsALetter) {
  Typesetter page;
  page.at(50, 200, prose)
      .at(50, 250, "Yours sincerely,")
      .at(50, 290, "Tom Reed", bold)
      .at(50, 302, "Pilot");
  EXPECT_THAT(read(page), Contains("p: Tom Reed"));
}

TEST(ReadingOrder, IsTheSameOnATurnedPage) {
  Typesetter page;
  page.at(50, 200, "Harbours", title).at(50, 230, prose).at(50, 278, "The end.");
  const Strings upright = read(page);
  for (int turns = 1; turns < 4; ++turns) EXPECT_EQ(read(page.turn()), upright) << turns;
}

TEST(Headings, AreRankedByTypeAndNumber) {
  Typesetter page;
  page.at(50, 170, "Harbours", title).at(50, 200, "1 Tides", section).at(50, 220, prose);
  page.at(50, 275, "1.1 Spring tides", bold).at(50, 292, prose);
  page.at(50, 350, "References", section).at(50, 370, prose);
  EXPECT_THAT(read(page),
              ElementsAre("h1: Harbours", "h2: 1 Tides", is_prose(), "h3: 1.1 Spring tides",
                          is_prose(), "h2: References", is_prose()));
}

TEST(Headings, ComeFromTheOutlineEvenWhenRunIn) {
  Typesetter page;
  page.at(50, 200, "Tides").at(50, 224, "Neap tides ", bold).then("are the weak ones.");
  EXPECT_THAT(describe(lay_out({page}, {{"1 Tides", 1, 1}, {"Neap tides", 2, 1}})),
              ElementsAre("h1: Tides", "h2: Neap tides", "p: are the weak ones."));
}

TEST(Headings, ComeFromTags) {
  Typesetter page;
  page.content.tags = {{"H2"}, {"Span", 0}};
  page.at(50, 200, "Tides", {.tag = 1}).at(50, 212, prose);
  EXPECT_THAT(read(page), ElementsAre("h2: Tides", is_prose()));
}

TEST(Lists, NestByIndentAndKeepTheirMarkers) {
  Typesetter page;
  page.at(50, 200, prose)
      .at(60, 248, "1. Ropes")
      .at(80, 260, "• Hemp\n• Nylon")
      .at(60, 284, "2. Sails");
  const std::vector<Block> blocks = lay_out({page});
  EXPECT_THAT(describe(blocks),
              ElementsAre(is_prose(), "li1: Ropes", "li2: Hemp", "li2: Nylon", "li1: Sails"));
  EXPECT_EQ(blocks.back().marker, "2.");
}

TEST(Code, KeepsItsLinesAndIndents) {
  const std::string code = "if (tide) {\n  sail(a-\n\n       b);\n}";
  EXPECT_THAT(read(Typesetter().at(50, 200, prose).at(50, 250, code, monospace)),
              ElementsAre(is_prose(), "code: " + code));
}

TEST(Code, IsNotATypewrittenPage) {
  EXPECT_THAT(read(Typesetter().at(50, 200, prose, monospace)), ElementsAre(is_prose()));
}

TEST(Spans, MarkEmphasisCodeAndLinks) {
  Typesetter page;
  page.at(50, 200, "a ").then("very bold", bold).then(" ").then("ship", italic).then(" ");
  page.then("ls", monospace).then(" here.");
  page.content.links = {{{150, 190, 170, 204}, "https://a.example"}};
  EXPECT_THAT(
      lay_out({page}).at(0).spans,
      ElementsAre(Span{2, 11, true}, Span{12, 16, false, true}, Span{17, 19, false, false, true},
                  Span{.begin = 20, .end = 24, .link = "https://a.example"}));
}

TEST(Formulas, AreBlocksWithTheirNumbers) {
  Typesetter page;
  page.at(50, 200, prose).at(120, 250, "x = y + z", math).at(235, 250, "(1)").at(50, 276, prose);
  EXPECT_THAT(read(page), ElementsAre(is_prose(), "formula: x = y + z (1)", is_prose()));
}

TEST(Formulas, HaveLatexForFractionsRootsAndLimits) {
  constexpr Type script{7, Face::math};
  Typesetter page;
  page.at(50, 200, prose)
      .at(100, 260, "y =", math)
      .at(122, 248, "n", script)
      .at(121, 260, "∑", math);
  page.at(122, 270, "i", script).at(135, 253, "1").at(130, 268, "√α", math).at(50, 300, prose);
  page.content.rules = {{{130, 257.3F, 141, 257.7F}}, {{135, 260, 140, 260.4F}}};
  const Block formula = lay_out({page}).at(1);
  EXPECT_EQ(formula.kind, BlockKind::formula);
  EXPECT_EQ(formula.spans.at(0).latex, R"(y=\sum_{i}^{n}\frac{1}{\sqrt{\alpha}})");
}

TEST(Formulas, AreNotCutIntoColumns) {
  Typesetter page;
  page.at(50, 200, prose)
      .at(80, 250, "x + y = 12\nx - y = 34", math)
      .at(170, 250, "u + v = 56\nu - v = 78", math);
  EXPECT_THAT(read(page), ElementsAre(is_prose(), StartsWith("formula: ")));
}

TEST(Formulas, InASentenceLeaveItsPunctuationOutside) {
  Typesetter page;
  page.at(50, 200, "Sail (when ")
      .then("x", math)
      .at(110, 196, "2", {7})
      .at(118, 200, "< β", math)
      .then("), or wait.");
  const Block block = lay_out({page}).at(0);
  EXPECT_EQ(block.text, "Sail (when x2 < β), or wait.");
  EXPECT_THAT(block.spans, ElementsAre(Span{.begin = 11, .end = 18, .latex = R"(x^{2}< \beta)"}));
}

TEST(Figures, TakeTheirLabelsAndCaptions) {
  Typesetter page;
  page.content.shapes = {{{50, 250, 250, 400}, Shape::Kind::image}};
  page.at(50, 200, prose).at(100, 300, "North", small).at(100, 408, "1990", small);
  page.at(50, 430, "Figure 1: The harbour.").at(50, 460, "Figure 1 shows the harbour.");
  const std::vector<Block> blocks = lay_out({page});
  EXPECT_THAT(describe(blocks),
              ElementsAre(is_prose(), "figure: North 1990", "caption: Figure 1: The harbour.",
                          "p: Figure 1 shows the harbour."));
  EXPECT_EQ(blocks.at(2).caption_of, 1);
}

TEST(Figures, AreNotTheBackdropOfText) {
  Typesetter page;
  page.content.shapes = {{{40, 180, 260, 240}, Shape::Kind::image}};
  EXPECT_THAT(read(page.at(50, 200, prose)), ElementsAre(is_prose()));
}

TEST(Footnotes, AreSmallMarkedAndLow) {
  Typesetter page;
  page.at(50, 200, prose).at(50, 697, "1", {5}).at(54, 700, "As the pilot told it.", small);
  EXPECT_THAT(read(page), ElementsAre(is_prose(), "footnote: 1 As the pilot told it."));
}

TEST(Contents, AreOneEntryALine) {
  Typesetter page;
  page.at(50, 200, "Tides ............ 3").at(65, 212, "Neap tides .... 4");
  EXPECT_THAT(read(page),
              ElementsAre("contents1: Tides ............ 3", "contents2: Neap tides .... 4"));
}

TEST(Furniture, IsWhatReturnsOnOtherPages) {
  std::vector<Typesetter> pages;
  for (int number = 1; number <= 3; ++number) {
    pages.emplace_back(number).at(50, 40, "Harbour Review").at(50, 200, prose);
    pages.back().at(280, 770, "Page " + std::to_string(number) + " of 3");
  }
  const Strings blocks = describe(lay_out(pages));
  EXPECT_THAT(blocks, Contains("header: Harbour Review").Times(3));
  EXPECT_THAT(blocks, Contains("footer: Page 2 of 3"));
  EXPECT_THAT(read(pages[0]), Contains("p: Harbour Review"));
}

TEST(Furniture, IncludesASlantedStamp) {
  Typesetter page;
  page.at(100, 220, "DRAFT", {60});
  for (Glyph& glyph : page.content.glyphs) glyph.flow = Flow::slanted;
  EXPECT_THAT(read(page.at(50, 200, prose)), ElementsAre(is_prose(), "watermark: DRAFT"));
}

TEST(Furniture, IncludesATaggedWatermark) {
  Typesetter page;
  page.content.tags = {{"Watermark"}};
  page.at(50, 200, prose).at(100, 206, "Copy", {.tag = 0});
  EXPECT_THAT(read(page), ElementsAre(is_prose(), "watermark: Copy"));
}

TEST(Furniture, IncludesTheLineNumbersOfAListing) {
  Typesetter page;
  page.at(50, 200, prose).at(50, 250, "1", small).at(62, 250, "cast_off();", monospace);
  page.at(50, 262, "2", small).at(62, 262, "sail();", monospace);
  EXPECT_THAT(read(page),
              ElementsAre(is_prose(), "code: cast_off();\nsail();", "line_numbers: 1 2"));
}

TEST(Lists, MayHaveDrawnBullets) {
  Typesetter page;
  page.content.shapes = {{{52, 195, 55, 198}}, {{52, 207, 55, 210}}};
  EXPECT_THAT(read(page.at(62, 200, "Hemp\nNylon")), ElementsAre("li1: Hemp", "li1: Nylon"));
}

TEST(Spaces, ComeFromTheGaps) {
  Typesetter page;
  page.at(50, 200, "open").at(71.8F, 200, "sea");
  page.content.glyphs[4].space_before = false;
  EXPECT_THAT(read(page), ElementsAre("p: open sea"));
}

TEST(Spaces, AreNotTheTrackingOfATitle) {
  Typesetter page;
  float x = 50;
  for (const char letter : std::string_view("OPEN SEA")) page.at(x += 8, 200, {&letter, 1});
  EXPECT_THAT(read(page), ElementsAre("p: OPEN SEA"));
}

TEST(Spaces, AreNotBetweenLettersThatTouch) {
  Typesetter page;
  page.at(50, 200, "M").at(55, 200, "a").at(60, 200, "terials").at(95, 200, "arrive.");
  EXPECT_THAT(read(page), ElementsAre("p: Materials arrive."));
}

TEST(Glyphs, OfALigatureShareABox) {
  Typesetter page;
  page.at(50, 200, "of").at(55, 200, "fer.");
  page.content.glyphs[2].space_before = false;
  EXPECT_THAT(read(page), ElementsAre("p: offer."));
}

TEST(Glyphs, DrawnTwiceAreReadOnce) {
  EXPECT_THAT(read(Typesetter().at(50, 200, "all good.").at(50.3F, 200.3F, "all good.")),
              ElementsAre("p: all good."));
}

TEST(Glyphs, TakeAccentsDrawnBeforeOrAfterThem) {
  Typesetter page;
  page.at(50, 200, "caf´");
  page.at(65, 200, "e gar").then("c").at(90, 200, "¸").then("on `a`.");
  EXPECT_THAT(read(page), ElementsAre("p: café garçon `a`."));
}

TEST(Scripts, RightToLeftIsPutInReadingOrder) {
  EXPECT_THAT(read(Typesetter().at(50, 200, "םלוע PDF 12 םולש")),
              ElementsAre("p: שלום PDF 12 עולם"));
}

TEST(Scripts, VerticalJapaneseIsReadFromTheRightWithoutSpaces) {
  EXPECT_THAT(read(Typesetter().at(50, 200, "港は静かで、\n船が並ぶ。").turn()),
              ElementsAre("p: 港は静かで、船が並ぶ。"));
}

TEST(AnyPages, KeepEveryVisibleCharacterExactlyOnce) {
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    std::vector<uint8_t> bytes(random() % 1200);
    for (uint8_t& byte : bytes) byte = random();
    ASSERT_EQ(find_fault(ArbitraryDocument(bytes), seed % 2 == 1), "") << "seed " << seed;
  }
}

}  // namespace
}  // namespace octavo::parsing
