// What is known of a file before its pages are read: their number, its metadata and its outline.
#pragma once

#include "parse/protocol.h"
#include "parse/worker/pdf_file.h"

namespace octavo::parsing {

FileSummary summarise(const PdfFile& file, const OpenFile& request);

}  // namespace octavo::parsing
