#include "parse/inspection.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/trace.h"
#include "parse/reading.h"

namespace octavo::parsing {
namespace {

// A browser holds all of a document's images at once, so they share a budget of pixels.
int image_side_pixels(size_t pages) {
  constexpr double full_side = 1400;
  constexpr double full_size_pages = 300;
  return static_cast<int>(full_side * std::sqrt(std::min(1.0, full_size_pages / pages)));
}

uint32_t frame_color(BlockKind kind) {
  if (is_furniture(kind)) return 0x999999;
  switch (kind) {
    case BlockKind::heading:
      return 0xCC0000;
    case BlockKind::list_item:
    case BlockKind::contents:
      return 0x009999;
    case BlockKind::code:
    case BlockKind::formula:
      return 0x9933CC;
    case BlockKind::caption:
    case BlockKind::footnote:
      return 0x996633;
    case BlockKind::table:
      return 0x009900;
    case BlockKind::figure:
      return 0xFF9900;
    default:
      return 0x0066FF;
  }
}

std::map<int, std::vector<Frame>> frames_by_page(const Document& document) {
  std::map<int, std::vector<Frame>> frames;
  for (const Block& block : document.blocks) {
    const uint32_t color = frame_color(block.kind);
    for (const Cell& cell : block.cells) frames[cell.page].push_back({cell.box, color, 1});
    for (const Place& place : block.places) frames[place.page].push_back({place.box, color, 2});
  }
  return frames;
}

}  // namespace

void draw_pages(FileReader& reader, const Document& document, Inspection& inspection) {
  const TraceSpan span{"parse.images"};
  std::map<int, std::vector<Frame>> frames;
  if (inspection.wants_marked_images) frames = frames_by_page(document);
  std::vector<PageJob> jobs;
  std::vector<InspectedPage*> targets;
  for (size_t index = 0; index < document.pages.size(); ++index) {
    const Page& page = document.pages[index];
    if (page.width <= 0) continue;  // It was left out, and may hang a worker again.
    jobs.push_back({.number = page.number,
                    .image_side_pixels = image_side_pixels(document.pages.size()),
                    .frames = std::move(frames[page.number])});
    targets.push_back(&inspection.pages[index]);
  }
  reader.read_pages(jobs, [&](size_t index, PageReading reading) {
    if (reading.figures.empty()) return;
    if (inspection.wants_marked_images) targets[index]->marked_image = reading.figures.back();
    targets[index]->image = std::move(reading.figures.front());
  });
}

}  // namespace octavo::parsing
