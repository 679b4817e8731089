// What lies on top of a page: links, the values of form fields, and typed notes.
#pragma once

#include "parse/content.h"
#include "parse/worker/pdf_file.h"

namespace octavo::parsing {

// Adds links to `content`, and glyphs for the text, which fill their fields from the top left.
void read_annotations(PdfFile& file, pdfium::Page* page, PageContent& content);

}  // namespace octavo::parsing
