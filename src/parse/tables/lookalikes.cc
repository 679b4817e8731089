#include "parse/tables/lookalikes.h"

#include <map>
#include <set>
#include <utility>

#include "parse/basics/characters.h"
#include "parse/layout/lines.h"

namespace octavo::parsing::tables {
namespace {

constexpr float page_head_share = 0.1F;
// So many, with few gaps, are a table whatever lies behind them.
constexpr int min_sure_cells = 30;

bool is_covered_by_artwork(Survey& survey, const Grid& grid, const Census& census) {
  if (!census.is_dense()) return survey.artwork_share(grid.box) > 0.1F;
  if (census.has_table_caption() || census.all.cells >= min_sure_cells) return false;
  return survey.artwork_share(grid.box) > (grid.is_walled() ? 0.6F : 0.3F);
}

// The numbers of a chart's scale stand left of its grid lines, level with them. It is looked for as
// far as `inset` inside the grid.
bool has_scale(Survey& survey, const Grid& grid, float inset) {
  const float reach = 3 * survey.sheet().body_size;
  const auto across = between(survey.rulings().across, grid.box.y0 - reach, grid.box.y1 + reach);
  float left = grid.box.x0;
  for (const Ruling& ruling : between(across, grid.box.y0, grid.box.y1)) {
    if (ruling.reaches(middle_x(grid.box))) left = std::min(left, ruling.from);
  }
  const Box beside{left - reach, grid.box.y0 - reach, left + inset, grid.box.y1 + reach};
  const auto is_on_scale = [&](const TextLine& line) {
    const float y = middle_y(line.box);
    const auto is_beside = [&](const Ruling& ruling) {
      return ruling.from > line.box.x1 && ruling.reaches(middle_x(grid.box));
    };
    return line.phrases.back().wording == Wording::number &&
           std::ranges::any_of(between(across, y - line.size / 4, y + line.size / 4), is_beside);
  };
  return std::ranges::count_if(survey.lines_in(beside), is_on_scale) >= 3;
}

// Bars that lie across are of one thickness and colour, each in its own lane and mostly of its own
// length. Shaded cells come several to a lane, or are all as long as each other.
bool has_bars_across(std::span<const Shape> shades) {
  struct Series {
    int bars = 0;
    std::set<long> lanes;
    std::set<long> lengths;
  };
  std::map<std::pair<uint32_t, long>, Series> by_look;
  for (const Shape& shade : shades) {
    Series& series = by_look[{shade.color, std::lround(height(shade.box))}];
    ++series.bars;
    series.lanes.insert(std::lround(shade.box.y0));
    series.lengths.insert(std::lround(width(shade.box)));
  }
  return std::ranges::any_of(by_look, [](const auto& look) {
    const Series& series = look.second;
    return std::ssize(series.lanes) == series.bars &&
           std::ssize(series.lengths) >= std::max(3, series.bars / 2 + 1);
  });
}

bool has_bars(Survey& survey, const Grid& grid) {
  std::vector<Shape> shades = survey.shades_in(grid.box);
  if (has_bars_across(shades)) return true;
  for (Shape& shade : shades) shade.box = transposed(shade.box);
  return has_bars_across(shades);
}

// Tables too may have bars and highlights in their cells.
bool has_drawn_header_rule(const Grid& grid) {
  return std::ranges::any_of(grid.rulings_above(std::max<size_t>(grid.header_lines, 1)),
                             [&grid](const Ruling& ruling) {
                               return ruling.drawn && ruling.length() > 0.95F * width(grid.box);
                             });
}

// Bars and boxes leave rulings that part no columns.
int count_idle_rulings(const Grid& grid) {
  return std::ranges::count_if(grid.rulings.down, [&grid](const Ruling& ruling) {
    const Column& column = grid.columns[column_at(grid.columns, ruling.at)];
    return std::min(ruling.at - column.x0, column.x1 - ruling.at) > 3 * touch &&
           ruling.length() > (ruling.drawn ? 2 : 0.7F) * grid.lines.front().size;
  });
}

// Whether a paragraph runs down through several rows, or further than any cell would.
bool cuts_paragraph(const Grid& grid) {
  struct Paragraph {
    const Phrase* last = nullptr;
    int first_row = 0;
    int lines = 0;
    int in_mid_sentence = 0;  // Of the lines, the long ones that begin so.
  };
  std::vector<Paragraph> open(grid.columns.size());
  for (const GridCell& cell : grid.cells) {
    Paragraph& paragraph = open[cell.first_column];
    if (grid.is_ruled_above(grid.rows[cell.first_row].begin, cell.first_column)) paragraph = {};
    for (const Phrase& phrase : cell.phrases) {
      if (!paragraph.last || !phrase.is_drawn_right_after(*paragraph.last)) {
        paragraph = {.first_row = cell.first_row};
      }
      paragraph.last = &phrase;
      ++paragraph.lines;
      paragraph.in_mid_sentence +=
          phrase.is_long() && (is_lower(phrase.first) || is_unspaced(phrase.first));
      const int enough = cell.first_row - paragraph.first_row >= 2 ? 4 : 20;
      if (paragraph.in_mid_sentence >= std::max(enough, paragraph.lines / 3)) return true;
    }
  }
  return false;
}

// Wide spaces cut such text into cells that begin in mid-sentence and keep to no columns.
bool is_loosely_justified(const Grid& grid) {
  const auto count = [&grid](auto test) -> size_t {
    return std::ranges::count_if(grid.cells, test);
  };
  const size_t small =
      count([](const GridCell& cell) { return is_lower(cell.phrases.front().first); });
  const size_t spanning =
      count([](const GridCell& cell) { return cell.last_column > cell.first_column; });
  return small * 2 > grid.cells.size() && spanning * 5 > grid.cells.size();
}

// The last dot of a leader may touch the number.
std::optional<int> parse_page(std::string_view text) {
  return parse_numeral(text.substr(std::min(text.find_first_not_of('.'), text.size())));
}

}  // namespace

bool is_chart(Survey& survey, const Grid& grid, const Census& census) {
  if (is_covered_by_artwork(survey, grid, census)) return true;
  if (census.has_table_caption()) return false;
  const bool dense = census.is_dense();
  const bool walled = grid.is_walled();
  if (!(dense && has_drawn_header_rule(grid)) && has_bars(survey, grid)) return true;
  const int idle = count_idle_rulings(grid);
  if (idle >= std::max<int>(3, dense ? census.all.cells / 3 : grid.columns.size())) return true;
  if (census.all.crowded * 5 > census.all.cells && !(dense && walled)) return true;
  const bool airy = height(grid.box) > 5 * grid.lines.size() * grid.lines.front().size;
  const bool figure = census.caption == CaptionLabel::Kind::figure;
  if ((airy || figure) && idle > 1) return true;
  if (!walled && (airy || (figure && !dense))) return true;
  return has_scale(survey, grid, 0) || (!dense && has_scale(survey, grid, width(grid.box) / 5));
}

bool has_running_head(const Sheet& sheet, const Grid& grid) {
  const TextLine& first = grid.lines.front();
  const bool ruled_over =
      !grid.rulings.across.empty() && grid.rulings.across.front().at < first.box.y0;
  return first.baseline < page_head_share * sheet.height && first.phrases.size() <= 3 &&
         !ruled_over;
}

bool is_prose(const Sheet& sheet, const Grid& grid, const Census& census) {
  const bool walled = grid.is_walled();
  if (walled && grid.rulings.across.size() > 2) return false;
  if (cuts_paragraph(grid) || is_loosely_justified(grid)) return true;
  const bool rules_its_rows = grid.rulings.across.size() > grid.rows.size() && grid.rows.size() > 2;
  const bool headed =
      grid.count_ruled_above(grid.header_lines) > 0 && !has_running_head(sheet, grid);
  if (walled || rules_its_rows || headed || census.has_table_caption()) return false;
  const auto wordy = std::ranges::count_if(census.columns, &Tally::is_wordy);
  return wordy == std::ssize(census.columns) || (wordy >= 2 && census.all.is_wordy());
}

bool is_outline(const Sheet& sheet, const Grid& grid, const Census& census) {
  if (grid.is_walled() || census.has_table_caption() || grid.evidence == Evidence::tags)
    return false;
  const auto is_item = [&sheet](const TextLine& line) {
    const Phrase& first = line.phrases.front();
    const bool typed = list_marker(spell_word(sheet, first.words.front()) + " item").kind ==
                       ListMarker::Kind::bullet;
    return line.has_label() && !line.has_values() &&
           (typed || sheet.has_dot_before(first.box, first.baseline, first.size));
  };
  const auto items = std::ranges::count_if(grid.lines, is_item);
  const bool ruled_list = grid.count_ruled_above(grid.header_lines) > 0 && grid.columns.size() > 2;
  return items >= 2 && items * 6 >= std::ssize(grid.lines) && !ruled_list;
}

bool is_code(const Census& census) {
  return census.monospace_share >= 0.85F && (!census.all.is_numeric() || census.among_typeset_text);
}

bool is_listing(const Sheet& sheet, const Grid& grid) {
  const auto is_statement = [](const TextLine& line) {
    const Phrase& first = line.phrases.front();
    const bool numbered =
        first.wording == Wording::number && (first.last == ':' || first.size < 0.85F * line.size);
    return numbered || is_one_of(line.phrases.back().last, U";{}");
  };
  const TextLine& first = grid.lines.front();
  return std::ranges::count_if(grid.lines, is_statement) * 2 >= std::ssize(grid.lines) ||
         (first.phrases.size() == 1 &&
          running_text(sheet, first.phrases.front().words).starts_with("Algorithm "));
}

bool is_contents(const Sheet& sheet, const Grid& grid, const Census& census) {
  if (grid.columns.size() > 5 || census.columns[grid.columns.size() - 2].is_numeric()) return false;
  int pages = 0;
  int falls = 0;
  int previous = 0;
  for (const GridCell& cell : grid.cells) {
    if (cell.last_column + 1 != std::ssize(grid.columns)) continue;
    const std::optional<int> page = parse_page(running_text(sheet, cell.phrases.back().words));
    if (!page) continue;
    ++pages;
    falls += *page < std::exchange(previous, *page);
  }
  return pages >= 3 && pages * 5 >= census.columns.back().cells * 4 && falls <= (pages + 2) / 8;
}

bool is_index(const Sheet& sheet, const Grid& grid, const Census& census) {
  int led = 0;
  int pages = 0;
  for (const GridCell& cell : grid.cells) {
    const Phrase& last = cell.phrases.back();
    led += is_followed_by_leader(sheet, last);
    pages += last.is_value() && parse_page(running_text(sheet, last.words.last(1))).has_value();
  }
  return led * 3 > census.all.cells && pages * 10 > census.all.numbers * 9;
}

bool is_list(const Sheet& sheet, const Grid& grid, const Census& census) {
  if (census.columns.back().is_numeric()) return false;
  int parted = 0;
  int items = 0;
  for (const TextLine& line : grid.lines) {
    parted += line.phrases.size() > 1;
    items += line.phrases.size() == 2 && is_marker(sheet, line.phrases.front());
  }
  return items * 4 > parted * 3;
}

bool is_formulas(const Sheet& sheet, const Grid& grid) {
  const auto has_relation = [&sheet](const Word& word) {
    return std::ranges::any_of(sheet.glyphs(word),
                               [](const Glyph& glyph) { return is_one_of(glyph.code, U"=≈≤≥≡"); });
  };
  int parted = 0;
  int numbered = 0;
  for (const TextLine& line : grid.lines) {
    if (line.phrases.size() < 2) continue;
    ++parted;
    numbered += ends_with_equation_number(spell_word(sheet, line.phrases.back().words.back())) &&
                std::ranges::any_of(line.phrases[line.phrases.size() - 2].words, has_relation);
  }
  return numbered * 2 > parted;
}

bool is_scattered(const Grid& grid) {
  uint32_t first = UINT32_MAX;
  uint32_t end = 0;
  uint32_t glyphs = 0;
  for (const TextLine& line : grid.lines) {
    for (const Phrase& phrase : line.phrases) {
      first = std::min(first, phrase.drawn());
      end = std::max(end, phrase.words.back().end);
      glyphs += phrase.words.back().end - phrase.drawn();
    }
  }
  return (end - first) * 2 > glyphs * 3;
}

bool is_diagram(const Grid& grid) {
  const float em = grid.lines.front().size;
  const auto is_long = [&grid](const Ruling& ruling) {
    return ruling.length() > 0.7F * width(grid.box);
  };
  return grid.is_walled() && grid.rulings.across.size() >= 4 &&
         std::ranges::none_of(grid.rulings.across, is_long) &&
         std::ranges::none_of(bridge_gaps(grid.rulings.across, {}), is_long) &&
         std::ranges::none_of(grid.rulings.down,
                              [em](const Ruling& wall) { return wall.length() > 6 * em; });
}

}  // namespace octavo::parsing::tables
