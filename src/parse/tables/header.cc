#include "parse/tables/header.h"

#include <tuple>

#include "parse/basics/characters.h"

namespace octavo::parsing::tables {
namespace {

constexpr size_t max_header_lines = 12;
constexpr float page_top_share = 0.125F;

// A label followed by values. Years and ranges in brackets head columns as often as they fill them.
bool is_record(const Sheet& sheet, const TextLine& line) {
  const auto is_datum = [&sheet](const Phrase& phrase) {
    if (phrase.wording == Wording::mark) return is_one_of(phrase.first, U".…:-–—†‡");
    return phrase.wording == Wording::number && phrase.first != '(' && !is_year(sheet, phrase);
  };
  const auto data = std::count_if(line.phrases.begin() + 1, line.phrases.end(), is_datum);
  const Phrase& label = line.phrases.front();
  return label.first_column == 0
             ? data > 0
             : label.first_column == 1 && !label.is_value() && !label.bold && data > 1;
}

bool is_label_only(const TextLine& line) { return line.phrases.back().first_column == 0; }

// Whether the line `below` subdivides a heading that stands over it.
bool subdivides(const Grid& grid, size_t below) {
  const TextLine& line = grid.lines[below];
  if (line.phrases.size() < 2) return false;
  const float y = middle_y(grid.lines[below - 1].box);
  const auto parted_here_only = [&](const Phrase& phrase) {
    const Column& column = grid.columns[phrase.first_column];
    return phrase.first_column > 1 && column.walled_share > 0.5F &&
           !has_left_wall(grid.rulings, column, y);
  };
  const auto spans = [](const Phrase& phrase) { return phrase.last_column > phrase.first_column; };
  return std::ranges::any_of(grid.lines[below - 1].phrases, spans) ||
         (grid.lines[below - 1].phrases.size() < grid.columns.size() &&
          std::ranges::any_of(line.phrases, parted_here_only));
}

size_t count_unruled_header_lines(const Grid& grid, size_t first_record) {
  const std::span<const TextLine> lines = grid.lines;
  if (first_record == 0) return lines[0].is_bold() && !lines[1].is_bold() ? 1 : 0;
  size_t count = 1;
  if (first_record < std::min(lines.size(), max_header_lines / 2)) {
    // A label alone opens the body, as a section's heading or the first line of a long label.
    const auto is_centred_in_header = [lines](size_t at) {
      return lines[at + 1].baseline - lines[at].baseline < lines[at].size &&
             lines[at + 1].phrases.front().first_column > 0 &&
             !lines[at + 1].phrases.front().is_value();
    };
    while (count < first_record && (!is_label_only(lines[count]) || is_centred_in_header(count)))
      ++count;
    if (count == first_record || count > 1) return count;
  }
  while (count + 1 < lines.size() && lines[count].is_bold() && !is_label_only(lines[count]))
    ++count;
  return count <= 3 ? count : 1;
}

// At the top of a page, a first line that looks like the last is more likely to go on from the page
// before than to be a header.
bool opens_page_with_data(const Sheet& sheet, const Grid& grid) {
  if (grid.box.y0 > page_top_share * sheet.height) return false;
  const auto look = [&sheet](const Phrase& phrase) {
    const Glyph& glyph = sheet.glyphs(phrase.words.front()).front();
    return std::tuple(glyph.font, glyph.color, phrase.size, phrase.wording);
  };
  const auto body = std::span(grid.lines).subspan(1);
  const TextLine& last =
      *std::ranges::max_element(body, {}, [](const TextLine& line) { return line.phrases.size(); });
  const bool all_ruled = std::ssize(grid.rulings.across) > 3 && grid.is_walled();
  return (all_ruled || grid.count_ruled_above(1) == 0) &&
         std::ranges::equal(grid.lines.front().phrases, last.phrases, {}, look, look);
}

}  // namespace

size_t count_header_lines(const Sheet& sheet, const Grid& grid) {
  if (opens_page_with_data(sheet, grid)) return 0;
  const std::span<const TextLine> lines = grid.lines;
  size_t first_record = 0;
  while (first_record < lines.size() && !is_record(sheet, lines[first_record])) ++first_record;
  const size_t limit = std::min({lines.size() - 1, max_header_lines, first_record + 1});
  for (size_t below = 1; below <= limit; ++below) {
    if (grid.count_ruled_above(below) < std::ssize(grid.columns)) continue;
    if (below < first_record && subdivides(grid, below)) continue;
    if (below > first_record && first_record > 0 && !subdivides(grid, first_record) &&
        lines[first_record - 1].phrases.size() + 1 >= lines[first_record].phrases.size()) {
      break;
    }
    const bool all_ruled = below + 1 == lines.size() || grid.count_ruled_above(below + 1) > 0;
    if (first_record == 0 && all_ruled && lines[0].is_bold() == lines[1].is_bold()) return 0;
    if (below * 3 > lines.size() * 2 && first_record == lines.size() && !grid.is_walled()) break;
    return below;
  }
  return count_unruled_header_lines(grid, first_record);
}

}  // namespace octavo::parsing::tables
