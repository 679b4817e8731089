// What the library and a PDF worker say to each other. A worker holds one file at a time, and may
// answer with a Refusal in place of any reply.
#pragma once

#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "base/trace.h"
#include "octavo/parse.h"
#include "parse/basics/raster.h"
#include "parse/content.h"
#include "parse/labels.h"
#include "parse/ocr/words.h"

namespace octavo::parsing {

// Comes with the file's descriptor, and is answered by a FileSummary.
struct OpenFile {
  std::string password;
  Ocr ocr = Ocr::automatic;
  std::string ocr_lang;
  ParseLimits limits;
  bool wants_outline = false;
  TraceContext trace;  // For the spans of all that is asked of this file.
  OcrEngine ocr_engine = OcrEngine::tesseract;
  bool wants_page_images = false;
};

// An outline to be drawn on a page's image.
struct Frame {
  Box box;
  uint32_t color = 0;  // 0xRRGGBB.
  int thickness_pixels = 1;
};

struct PageJob {
  int number = 0;
  std::vector<Box> figures;  // If there are any, they are rendered, and nothing is read.
  // If set, the figure is the whole page, with its longer side this long. With frames, a second
  // figure has them drawn on it.
  int image_side_pixels = 0;
  std::vector<Frame> frames;
};

// Answered by a PageReading for each, in order.
struct ReadPages {
  std::vector<PageJob> jobs;
};

// Not answered.
struct CloseFile {};

struct MetadataEntry {
  std::string name;
  std::string value;
};

struct FileSummary {
  int page_count = 0;
  std::vector<MetadataEntry> metadata;
  std::vector<OutlineEntry> outline;
  std::vector<Warning> warnings;
};

struct PageReading {
  PageContent content;
  std::vector<std::string> figures;  // PNG files.
  std::vector<Warning> warnings;
  PageImage image;  // For the detector. The library puts what that finds in its place:
  std::vector<Region> regions;
  bool regions_in_order = false;
};

// PP-OCR runs in the library. So in the middle of a page a worker may send this, and wait for an
// ocr::Reading.
struct Scan {
  Raster raster;
  float scale = 1;  // Pixels per point.
};

// An Error in transit.
struct Refusal {
  Code code = Code::damaged;
  std::string cause;
  std::string remedy;
};

// Comes before a reply, when the work on it was traced.
struct Spans {
  std::vector<SpanRecord> records;
};

using Request = std::variant<OpenFile, ReadPages, CloseFile, ocr::Reading>;
using Reply = std::variant<Refusal, FileSummary, PageReading, Spans, Scan>;

// A structured binding fails to compile when its struct gains a field, so none is forgotten.
#define OCTAVO_MEMBERS(Type, ...)  \
  inline auto members(Type& all) { \
    auto& [__VA_ARGS__] = all;     \
    return std::tie(__VA_ARGS__);  \
  }
OCTAVO_MEMBERS(OpenFile, password, ocr, ocr_lang, limits, wants_outline, trace, ocr_engine,
               wants_page_images)
OCTAVO_MEMBERS(ReadPages, jobs)
OCTAVO_MEMBERS(PageJob, number, figures, image_side_pixels, frames)
OCTAVO_MEMBERS(MetadataEntry, name, value)
OCTAVO_MEMBERS(FileSummary, page_count, metadata, outline, warnings)
OCTAVO_MEMBERS(PageReading, content, figures, warnings, image, regions, regions_in_order)
OCTAVO_MEMBERS(PageImage, view, channels)
OCTAVO_MEMBERS(Scan, raster, scale)
OCTAVO_MEMBERS(Raster, width, height, pixels)
OCTAVO_MEMBERS(Spans, records)
OCTAVO_MEMBERS(Refusal, code, cause, remedy)
OCTAVO_MEMBERS(PageContent, page, glyphs, fonts, rules, shapes, links, tags)
OCTAVO_MEMBERS(Font, name, bold, italic, monospace)
OCTAVO_MEMBERS(Link, box, target)
OCTAVO_MEMBERS(Tag, role, parent)
OCTAVO_MEMBERS(OutlineEntry, title, level, page)

namespace ocr {
OCTAVO_MEMBERS(Reading, lines, pictures)
OCTAVO_MEMBERS(Line, words, baseline, size, upright)
OCTAVO_MEMBERS(Word, text, box, confidence, space_before)
}  // namespace ocr

}  // namespace octavo::parsing

namespace octavo {
OCTAVO_MEMBERS(Warning, page, code, message)
OCTAVO_MEMBERS(SpanRecord, name, context, parent, start_ns, end_ns, process, thread, attributes)
OCTAVO_MEMBERS(SpanAttribute, key, text, number)
}  // namespace octavo

#undef OCTAVO_MEMBERS
