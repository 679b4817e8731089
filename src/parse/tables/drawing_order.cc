#include "parse/tables/drawing_order.h"

#include "parse/layout/characters.h"

namespace octavo::parsing::tables {
namespace {

std::vector<bool> find_breaks(std::span<const TextLine> lines) {
  std::vector<uint32_t> first_from(lines.size() + 1, UINT32_MAX);
  for (size_t at = lines.size(); at-- > 0;) {
    first_from[at] = std::min(first_from[at + 1],
                              std::ranges::min(lines[at].phrases, {}, &Phrase::drawn).drawn());
  }
  std::vector<bool> breaks(lines.size());
  uint32_t last = 0;
  for (size_t at = 0; at < lines.size(); ++at) {
    breaks[at] = at > 0 && last < first_from[at];
    last = std::max(last, std::ranges::max(lines[at].phrases, {}, &Phrase::drawn).drawn());
  }
  return breaks;
}

int weigh_drawing_by_cells(std::span<const TextLine> lines) {
  int evidence = 0;
  for (size_t at = 1; at < lines.size(); ++at) {
    const Phrase& phrase = lines[at].phrases.front();
    const Phrase& end_of_line_above = lines[at - 1].phrases.back();
    if (lines[at].phrases.size() == 1 && lines[at - 1].phrases.size() > 1 &&
        is_lower(phrase.first) && phrase.first_column < end_of_line_above.first_column) {
      evidence += phrase.is_drawn_right_after(end_of_line_above) ? -1 : 1;
    }
  }
  return evidence;
}

}  // namespace

DrawingOrder find_drawing_order(std::span<const TextLine> lines, size_t header_lines) {
  DrawingOrder order{.breaks = find_breaks(lines), .by_cells = weigh_drawing_by_cells(lines)};
  const auto in_body =
      std::count(order.breaks.begin() + header_lines + 1, order.breaks.end(), true);
  order.by_rows = in_body * 8 >= std::ssize(lines);
  return order;
}

}  // namespace octavo::parsing::tables
