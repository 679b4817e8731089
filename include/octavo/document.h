// The parsed document: all that the renderers and the chunker see. docs/parse.md gives its JSON.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace octavo {

// In points, from the top left corner of the page as it is shown: cropped and rotated.
struct Box {
  float x0 = 0;
  float y0 = 0;
  float x1 = 0;
  float y1 = 0;

  bool operator==(const Box&) const = default;
};

// Where a block's text stands, from the byte `begin` up to the next place's.
struct Place {
  int page = 1;  // Counted from 1.
  Box box;
  uint32_t begin = 0;

  bool operator==(const Place&) const = default;
};

// The bytes [begin, end) of a block's text that are not plain. Spans are ordered and disjoint.
struct Span {
  uint32_t begin = 0;
  uint32_t end = 0;
  bool bold = false;
  bool italic = false;
  bool code = false;
  std::string link;
  std::string latex;  // Set for mathematics: the same characters, with their structure.

  bool operator==(const Span&) const = default;
};

struct Cell {
  int row = 0;  // Rows and columns are counted from 0.
  int column = 0;
  int row_span = 1;
  int column_span = 1;
  bool header = false;
  std::string text;
  int page = 1;
  Box box;

  bool operator==(const Cell&) const = default;
};

// Later releases may append values.
enum class BlockKind {
  paragraph,
  heading,
  list_item,
  code,
  formula,
  caption,
  footnote,
  table,
  figure,
  contents,  // An entry in a table of contents.
  // Page furniture, which only JSON keeps:
  page_header,
  page_footer,
  watermark,
  line_numbers,  // Those beside a listing, a transcript or a manuscript.
};

// The enumerator's own spelling, as JSON carries it.
std::string_view to_string(BlockKind kind);

constexpr bool is_furniture(BlockKind kind) {
  return kind == BlockKind::page_header || kind == BlockKind::page_footer ||
         kind == BlockKind::watermark || kind == BlockKind::line_numbers;
}

struct Block {
  BlockKind kind = BlockKind::paragraph;
  int level = 0;       // From 1: a heading's rank, a list item's or contents entry's depth. Else 0.
  std::string marker;  // A list item's bullet or number as printed. It is no part of `text`.
  std::string text;    // UTF-8. A table has none; a figure has the words drawn in it.
  std::vector<Place> places;  // One, or several when the block goes on in another column or page.
  std::vector<Span> spans;
  std::vector<Cell> cells;  // A table's, by row and then by column. Empty cells may be left out.
  int caption_of = -1;      // The index of the table or figure that a caption belongs to.
  std::string image;        // A figure's PNG bytes, when images were asked for.
  std::string image_path;   // Where they were saved: what Markdown and JSON link to.

  bool operator==(const Block&) const = default;
};

enum class TextSource {
  none,   // Nothing could be read, which a warning explains, or the page is blank.
  layer,  // The PDF's own text.
  ocr,    // In whole or in part.
};

struct Page {
  int number = 1;
  float width = 0;
  float height = 0;
  TextSource text_source = TextSource::layer;

  bool operator==(const Page&) const = default;
};

// Something that the reader should know, such as a page that has no text layer or was given up.
struct Warning {
  int page = 0;  // 0 for the file as a whole.
  std::string code;
  std::string message;

  bool operator==(const Warning&) const = default;
};

struct Document {
  int page_count = 0;  // Of the file; `pages` are those that were parsed.
  std::map<std::string, std::string>
      metadata;  // title, author and the like, where the PDF has them.
  std::map<std::string, std::string> options;  // Those that shaped the result. Never the password.
  std::vector<Page> pages;
  std::vector<Block> blocks;  // In reading order.
  std::vector<Warning> warnings;

  bool operator==(const Document&) const = default;
};

}  // namespace octavo
