// What the debugger shows of a parse, besides its document.
#pragma once

#include <string>
#include <vector>

#include "octavo/document.h"

namespace octavo::parsing {

struct OcrWord {
  Box box;
  std::string text;
};

struct InspectedPage {
  std::vector<Box> lines;
  std::vector<OcrWord> ocr_words;
  std::string image;         // A PNG; empty if the page could not be drawn.
  std::string marked_image;  // The same, with its blocks outlined.
};

struct Inspection {
  bool wants_marked_images = false;
  std::vector<InspectedPage> pages;  // One for each of the document's pages.
  std::vector<std::string> reasons;  // One for each of its blocks: why it has its kind.
};

class FileReader;

// Fills in the images of `inspection`.
void draw_pages(FileReader& reader, const Document& document, Inspection& inspection);

// Each block's part of to_markdown(), without the blank lines between them.
std::vector<std::string> markdown_by_block(const Document& document);

}  // namespace octavo::parsing
