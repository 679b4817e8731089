#include "parse/tables/verdict.h"

#include <utility>

#include "parse/layout/characters.h"
#include "parse/layout/lines.h"
#include "parse/layout/patterns.h"

namespace octavo::parsing::tables {
namespace {

// Counts over the cells of a column.
struct Tally {
  int cells = 0;
  int numbers = 0;
  int phrases = 0;
  int long_phrases = 0;  // As long as a line of prose.
  int aligned = 0;       // Cells that share an edge or their middle with the one above.
  int flush = 0;         // Those that share their left edge.
};

struct Census {
  std::vector<Tally> columns;
  Tally all;
  CaptionLabel::Kind caption = CaptionLabel::Kind::none;
  int full_rows = 0;  // With two cells or more.
  float filled_share = 0;
  float math_share = 0;  // Of the words, as is the next.
  float monospace_share = 0;
  int crowded = 0;  // Cells with numbers side by side, which a column should have parted.
};

bool are_aligned(const Phrase& a, const Phrase& b) {
  const float slack = a.size / 4;
  return std::abs(a.box.x0 - b.box.x0) < slack || std::abs(a.box.x1 - b.box.x1) < slack ||
         std::abs(middle_x(a.box) - middle_x(b.box)) < slack;
}

void count_words(const Sheet& sheet, const Grid& grid, Census& census) {
  float words = 0;
  for (const GridCell& cell : grid.cells) {
    for (const Phrase& phrase : cell.phrases) {
      words += phrase.words.size();
      for (const Word& word : phrase.words) {
        const Typeface& face = sheet.typeface(word);
        census.math_share += phrase.wording != Wording::number &&
                             (face.math || is_mathematical(sheet.glyphs(word).front().code));
        census.monospace_share += face.monospace;
      }
    }
  }
  census.math_share /= words;
  census.monospace_share /= words;
}

Census take_census(const Sheet& sheet, const Grid& grid) {
  Census census{.columns = std::vector<Tally>(grid.columns.size())};
  std::vector<int> cells_in_row(grid.rows.size());
  std::vector<const Phrase*> above(grid.columns.size());
  for (const GridCell& cell : grid.cells) {
    const Phrase& first = cell.phrases.front();
    const Phrase* previous = std::exchange(above[cell.first_column], &first);
    for (Tally* tally : {&census.columns[cell.first_column], &census.all}) {
      ++tally->cells;
      tally->numbers += first.wording == Wording::number;
      tally->aligned += !previous || are_aligned(*previous, first);
      tally->flush += !previous || std::abs(previous->box.x0 - first.box.x0) < 1;
      tally->phrases += cell.phrases.size();
      tally->long_phrases += std::ranges::count_if(cell.phrases, &Phrase::is_long);
    }
    const Phrase& last = cell.phrases.back();
    census.crowded += first.wording == Wording::number && last.wording == Wording::number &&
                      overlap_x(first.box, last.box) < -first.size;
    census.full_rows += ++cells_in_row[cell.first_row] == 2;
    census.filled_share +=
        (cell.last_row - cell.first_row + 1) * (cell.last_column - cell.first_column + 1);
  }
  census.filled_share /= grid.rows.size() * grid.columns.size();
  count_words(sheet, grid, census);
  return census;
}

// A table's caption above or just below, or else a figure's.
CaptionLabel::Kind find_caption(Survey& survey, const Box& box) {
  const float reach = 5 * survey.sheet().body_size;
  CaptionLabel::Kind found = CaptionLabel::Kind::none;
  for (const Box& strip : {Box{box.x0, box.y0 - reach, box.x1, box.y0},
                           Box{box.x0, box.y1, box.x1, box.y1 + 0.7F * reach}}) {
    for (const TextLine& line : survey.lines_in(strip)) {
      const CaptionLabel label =
          caption_label(running_text(survey.sheet(), line.phrases.front().words));
      if (label.set_off && found != CaptionLabel::Kind::table) found = label.kind;
    }
  }
  return found;
}

// The numbers of a chart's scale stand beside its grid lines, level with them.
bool has_scale(Survey& survey, const Grid& grid, float right) {
  const Box beside{grid.box.x0 - 3 * survey.sheet().body_size, grid.box.y0 - touch, right,
                   grid.box.y1 + touch};
  return std::ranges::count_if(survey.lines_in(beside), [&](const TextLine& line) {
           const float y = middle_y(line.box);
           return line.phrases.back().wording == Wording::number && line.box.x1 <= right &&
                  !between(grid.rulings.across, y - line.size / 4, y + line.size / 4).empty();
         }) >= 3;
}

// Bars, ticks and grid lines leave rulings that part no text.
bool is_chart(Survey& survey, const Grid& grid, const Census& census) {
  const bool dense = census.filled_share > 0.75F && census.full_rows >= 3;
  const bool captioned = census.caption == CaptionLabel::Kind::table;
  const float artwork =
      dense && (captioned || census.all.cells >= 30) ? 0 : survey.artwork_share(grid.box);
  if (artwork > (dense && grid.is_walled() ? 0.6F : dense ? 0.3F : 0.1F)) return true;
  if (captioned) return false;
  const auto is_idle = [&grid](const Ruling& ruling) {
    const Column& column = grid.columns[column_at(grid.columns, ruling.at)];
    return std::min(ruling.at - column.x0, column.x1 - ruling.at) > 3 * touch &&
           ruling.length() > (ruling.drawn ? 2 : 0.7F) * grid.lines.front().size;
  };
  const auto idle = std::ranges::count_if(grid.rulings.down, is_idle);
  if (census.caption == CaptionLabel::Kind::figure && idle + !dense + !grid.is_walled() > 1 + dense)
    return true;
  if ((census.crowded * 5 > census.all.cells && !(dense && grid.is_walled())) ||
      has_scale(survey, grid, grid.box.x0))
    return true;
  if (!dense && has_scale(survey, grid, grid.box.x0 + width(grid.box) / 5)) return true;
  const bool airy = height(grid.box) > 5 * grid.lines.size() * grid.lines.front().size;
  if (airy && (idle > 1 || !grid.is_walled())) return true;
  return idle >= std::max<ptrdiff_t>(3, dense ? census.all.cells / 3 : grid.columns.size());
}

// A form to fill in has its header and its labels, and little else.
bool is_blank_form(const Grid& grid, const Census& census) {
  const auto headed = std::ranges::count(grid.cells, 0, &GridCell::first_row);
  return grid.header_lines > 0 && headed + 1 >= std::ssize(grid.columns) && headed >= 2 &&
         grid.rows.size() >= 3 && census.columns.front().cells + 1 >= std::ssize(grid.rows);
}

// Whether a paragraph runs down through several rows, or further than any cell would.
bool cuts_paragraph(const Grid& grid) {
  struct Paragraph {
    const Phrase* last = nullptr;
    int first_row = 0;
    int lines = 0;
    int reading = 0;
  };
  std::vector<Paragraph> open(grid.columns.size());
  for (const GridCell& cell : grid.cells) {
    Paragraph& paragraph = open[cell.first_column];
    if (cell.first_row > 0 &&
        grid.is_ruled_above(grid.rows[cell.first_row].begin, cell.first_column))
      paragraph = {};
    for (const Phrase& phrase : cell.phrases) {
      if (!paragraph.last || !phrase.is_drawn_right_after(*paragraph.last))
        paragraph = {.first_row = cell.first_row};
      paragraph.reading +=
          phrase.is_long() && (is_lower(phrase.first) || is_unspaced(phrase.first));
      paragraph.last = &phrase;
      if (paragraph.reading * 3 < ++paragraph.lines) continue;
      if (paragraph.reading >= (cell.first_row - paragraph.first_row >= 2 ? 4 : 20) &&
          !(grid.is_walled() && grid.rulings.across.size() > 2))
        return true;
    }
  }
  return false;
}

bool is_prose(const Grid& grid, const Census& census) {
  if (cuts_paragraph(grid)) return true;
  const auto is_text_column = [](const Tally& column) {
    return column.long_phrases * 2 > column.phrases;
  };
  const bool row_rulings = grid.rulings.across.size() > grid.rows.size() && grid.rows.size() > 2;
  const bool headed = grid.header_lines > 0 && grid.count_ruled_above(grid.header_lines) > 0;
  if (row_rulings || headed || grid.is_walled()) return false;
  const auto text_columns = std::ranges::count_if(census.columns, is_text_column);
  return text_columns == std::ssize(census.columns) ||
         (census.all.long_phrases * 2 > census.all.phrases && text_columns >= 2);
}

// Typewriter type is a program or its output, unless the whole page is typewritten.
bool is_code(const Sheet& sheet, const Census& census) {
  if (census.monospace_share < 0.85F) return false;
  const auto typed = std::ranges::count_if(
      sheet.words, [&sheet](const Word& word) { return sheet.typeface(word).monospace; });
  return typed < std::ssize(sheet.words) * 0.98 || census.all.numbers * 2 < census.all.cells;
}

// Titles with page numbers that never fall.
bool is_contents(const Sheet& sheet, const Grid& grid, const Census& census) {
  const auto has_titles = [](const Tally& column) { return column.numbers * 2 < column.cells; };
  if (grid.columns.size() > 5 || !has_titles(census.columns[grid.columns.size() - 2])) return false;
  int pages = 0;
  int falls = 0;
  int previous = 0;
  for (const GridCell& cell : grid.cells) {
    if (cell.last_column + 1 != std::ssize(grid.columns)) continue;
    const std::optional<int> page = parse_numeral(running_text(sheet, cell.phrases.back().words));
    if (!page) continue;
    ++pages;
    falls += *page < std::exchange(previous, *page);
  }

  return pages >= 3 && pages * 5 >= census.columns.back().cells * 4 && falls <= (pages + 2) / 8;
}

// Markers or line numbers before one column of text.
bool is_list(const Sheet& sheet, const Grid& grid, const Census& census) {
  const Tally& rest = census.columns.back();
  if (grid.columns.size() != 2 || rest.numbers * 2 >= rest.cells) return false;
  int firsts = 0;
  int markers = 0;
  for (const GridCell& cell : grid.cells) {
    if (cell.last_column > 0) continue;
    const Phrase& phrase = cell.phrases.front();
    ++firsts;
    markers +=
        phrase.words.size() == 1 &&
        (phrase.is_value() || list_marker(running_text(sheet, phrase.words).append(" item")));
  }
  return markers * 4 > firsts * 3;
}

// Pseudocode is set between rules like a table, under its caption or with steps such as "12:".
bool is_algorithm(const Sheet& sheet, const Grid& grid) {
  const auto is_step = [](const TextLine& line) {
    return line.phrases.front().wording == Wording::number && line.phrases.front().last == ':';
  };
  const TextLine& first = grid.lines.front();
  return std::ranges::count_if(grid.lines, is_step) * 2 > std::ssize(grid.lines) ||
         (first.phrases.size() == 1 &&
          running_text(sheet, first.phrases.front().words).starts_with("Algorithm "));
}

// The first line of a listing may be ruled off too, but is in typewriter type.
bool has_ruled_header(const Sheet& sheet, const Grid& grid) {
  if (grid.header_lines == 0 || grid.count_ruled_above(grid.header_lines) < 2) return false;
  return !sheet.typeface(grid.lines.front().phrases.back().words.front()).monospace;
}

bool is_ruled_table(const Sheet& sheet, const Grid& grid, const Census& census) {
  if (census.full_rows < 2 || census.filled_share < 0.4F) {
    if (is_blank_form(grid, census)) return true;
    const bool vouched = grid.is_walled() || census.caption == CaptionLabel::Kind::table;
    if (census.full_rows < 4 || !vouched) return false;
  }
  if (grid.is_walled() || census.caption == CaptionLabel::Kind::table) return true;
  if (census.all.aligned * 2 < census.all.cells) return false;
  const auto inner_rulings = std::ranges::count_if(grid.rows, [&grid](const Row& row) {
    return row.begin > 0 && grid.count_ruled_above(row.begin) * 2 > std::ssize(grid.columns);
  });
  if (inner_rulings == 0 || is_algorithm(sheet, grid)) return false;
  const bool headed = has_ruled_header(sheet, grid);
  if ((!headed || grid.rows.size() > 12) && is_contents(sheet, grid, census)) return false;
  if (headed && census.full_rows >= 3 && grid.lines[grid.header_lines - 1].phrases.size() > 1)
    return true;
  return !is_list(sheet, grid, census) && !is_code(sheet, census) && census.math_share < 0.4F;
}

// Authors also use tables to lay out a page.
bool is_tagged_table(const Sheet& sheet, const Grid& grid, const Census& census) {
  return census.full_rows >= 2 && census.filled_share >= 0.5F && census.math_share < 0.4F &&
         !is_list(sheet, grid, census) && !is_contents(sheet, grid, census) &&
         !is_code(sheet, census);
}

bool is_aligned_table(const Sheet& sheet, const Grid& grid, const Census& census) {
  if (census.full_rows < 3 || census.filled_share < 0.5F) return false;
  if (census.all.aligned * 10 < census.all.cells * 6 || is_list(sheet, grid, census)) return false;
  if (census.caption == CaptionLabel::Kind::table) return true;
  if (census.math_share > 0.2F || is_algorithm(sheet, grid) || is_code(sheet, census) ||
      is_contents(sheet, grid, census))
    return false;
  const auto is_numeric = [](const Tally& column) {
    return column.numbers >= 2 && column.numbers * 2 > column.cells;
  };
  const auto numeric = std::count_if(census.columns.begin() + 1, census.columns.end(), is_numeric);
  if (numeric >= 2) return true;
  if (numeric == 1) return census.full_rows >= 4 && census.filled_share > 0.7F;
  if (has_ruled_header(sheet, grid) && census.filled_share > 0.7F) return true;
  // Words alone could be the names and addresses of authors, which are centred.
  const bool headed = grid.header_lines > 0 && grid.lines.front().phrases.size() > 1 &&
                      grid.lines.front().is_bold() && !grid.lines[grid.header_lines].is_bold();
  const bool flush = census.all.flush * 10 > census.all.cells * 7;
  return census.filled_share > 0.8F && census.full_rows >= (flush ? 4 : 8) &&
         (headed || (grid.columns.size() >= 3 && census.full_rows >= 5));
}

}  // namespace

bool is_table(Survey& survey, const Grid& grid) {
  if (grid.rows.size() < 2) return false;
  const Sheet& sheet = survey.sheet();
  Census census = take_census(sheet, grid);
  census.caption = find_caption(survey, grid.box);
  if (is_prose(grid, census) || is_chart(survey, grid, census)) return false;
  switch (grid.evidence) {
    case Evidence::rulings:
      return is_ruled_table(sheet, grid, census);
    case Evidence::tags:
      return is_tagged_table(sheet, grid, census);
    case Evidence::alignment:
      return is_aligned_table(sheet, grid, census);
  }
  return false;
}

}  // namespace octavo::parsing::tables
