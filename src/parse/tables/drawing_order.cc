#include "parse/tables/drawing_order.h"

#include "parse/basics/characters.h"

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

std::optional<int> find_second_block(std::span<const TextLine> lines, int columns) {
  // Of the glyphs in each column, and then of those from it on or up to it.
  std::vector<int64_t> first(columns, UINT32_MAX);
  std::vector<int64_t> end(columns, 0);
  for (const TextLine& line : lines) {
    for (const Phrase& phrase : line.phrases) {
      first[phrase.last_column] = std::min<int64_t>(first[phrase.last_column], phrase.drawn());
      end[phrase.first_column] =
          std::max<int64_t>(end[phrase.first_column], phrase.words.back().end);
    }
  }
  for (int column = 1; column < columns; ++column) {
    end[column] = std::max(end[column], end[column - 1]);
    first[columns - column - 1] = std::min(first[columns - column - 1], first[columns - column]);
  }
  const auto drawn_between = [&](int column) { return first[column] - end[column - 1]; };
  for (int column = 1; column < columns; ++column) {
    if (drawn_between(column) < 0) continue;
    const bool both_by_rows = column > 1 && column + 1 < columns && drawn_between(column - 1) < 0 &&
                              drawn_between(column + 1) < 0;
    if (both_by_rows || drawn_between(column) > max_stray_glyphs) return column;
  }
  return std::nullopt;
}

bool is_drawn_by_cells(std::span<const TextLine> lines) {
  for (size_t at = 1; at < lines.size(); ++at) {
    for (const Phrase& phrase : lines[at].phrases) {
      const Phrase* above = lines[at - 1].phrase_in(phrase.first_column);
      if (above && phrase.is_drawn_right_after(*above) &&
          lines[at - 1].phrases.back().drawn() > phrase.drawn()) {
        return true;
      }
    }
  }
  return false;
}

DrawingOrder find_drawing_order(std::span<const TextLine> lines, size_t header_lines) {
  DrawingOrder order{.breaks = find_breaks(lines), .by_cells = weigh_drawing_by_cells(lines)};
  // The tail of a long column is drawn last in any order, so only a break before a label counts.
  size_t end = lines.size();
  while (end > header_lines + 1 && !lines[end - 1].has_label()) --end;
  const auto in_body =
      std::count(order.breaks.begin() + header_lines + 1, order.breaks.begin() + end, true);
  order.by_rows = in_body * 8 >= std::ssize(lines);
  if (order.by_rows && order.by_cells == 0)
    order.by_cells = is_drawn_by_cells(lines.subspan(header_lines));
  return order;
}

}  // namespace octavo::parsing::tables
