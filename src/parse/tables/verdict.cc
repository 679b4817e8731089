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
};

struct Census {
  std::vector<Tally> columns;
  Tally all;
  int full_rows = 0;  // With two cells or more.
  float filled_share = 0;
  float math_share = 0;  // Of the words, as is the next.
  float monospace_share = 0;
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
      if (phrase.wording == Wording::number) continue;
      for (const Word& word : phrase.words) {
        const Typeface& face = sheet.typeface(word);
        census.math_share += face.math || is_mathematical(sheet.glyphs(word).front().code);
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
      tally->phrases += cell.phrases.size();
      tally->long_phrases += std::ranges::count_if(cell.phrases, [](const Phrase& phrase) {
        return !phrase.is_value() && width(phrase.box) > 11 * phrase.size;
      });
    }
    census.full_rows += ++cells_in_row[cell.first_row] == 2;
    census.filled_share +=
        (cell.last_row - cell.first_row + 1) * (cell.last_column - cell.first_column + 1);
  }
  census.filled_share /= grid.rows.size() * grid.columns.size();
  count_words(sheet, grid, census);
  return census;
}

bool has_table_caption(Survey& survey, const Box& box) {
  const float reach = 5 * survey.sheet().body_size;
  const auto names_table = [&survey](const TextLine& line) {
    const CaptionLabel label =
        caption_label(running_text(survey.sheet(), line.phrases.front().words));
    return label.kind == CaptionLabel::Kind::table && label.set_off;
  };
  return std::ranges::any_of(survey.lines_in({box.x0, box.y0 - reach, box.x1, box.y0}),
                             names_table) ||
         std::ranges::any_of(survey.lines_in({box.x0, box.y1, box.x1, box.y1 + reach / 2}),
                             names_table);
}

// Bars, ticks and grid lines leave rulings that part no text.
bool is_chart(Survey& survey, const Grid& grid, const Census& census) {
  const float artwork = survey.artwork_share(grid.box);
  const bool dense = census.filled_share > 0.75F && census.full_rows >= 3;
  if (artwork > (dense && grid.is_walled() ? 0.6F : dense ? 0.3F : 0.1F)) return true;
  const auto is_idle = [&grid](const Ruling& ruling) {
    const Column& column = grid.columns[column_at(grid.columns, ruling.at)];
    return std::min(ruling.at - column.x0, column.x1 - ruling.at) > 3 * touch &&
           ruling.length() > 2 * grid.lines.front().size;
  };
  const auto idle = std::ranges::count_if(grid.rulings.down, is_idle);
  return !dense && idle >= std::max<ptrdiff_t>(3, grid.columns.size());
}

// A form to fill in has its header and its labels, and little else.
bool is_blank_form(const Grid& grid, const Census& census) {
  const auto headed = std::ranges::count(grid.cells, 0, &GridCell::first_row);
  return grid.header_lines > 0 && headed + 1 >= std::ssize(grid.columns) && headed >= 2 &&
         grid.rows.size() >= 3 && census.columns.front().cells + 1 >= std::ssize(grid.rows);
}

bool is_prose(const Grid& grid, const Census& census) {
  const auto is_text_column = [](const Tally& column) {
    return column.long_phrases * 2 > column.phrases;
  };
  const bool row_rulings = grid.rulings.across.size() > grid.rows.size() && grid.rows.size() > 2;
  const bool headed = grid.header_lines > 0 && grid.header_lines <= 2 &&
                      grid.count_ruled_above(grid.header_lines) > 0;
  if (row_rulings || headed) return false;
  const auto text_columns = std::ranges::count_if(census.columns, is_text_column);
  return text_columns == std::ssize(census.columns) ||
         (census.all.long_phrases * 2 > census.all.phrases && text_columns >= 2);
}

// Titles with page numbers that never fall.
bool is_contents(const Sheet& sheet, const Grid& grid, const Census& census) {
  if (grid.columns.size() > 3) return false;
  int pages = 0;
  int falls = 0;
  int previous = 0;
  for (const GridCell& cell : grid.cells) {
    if (cell.first_column + 1 != std::ssize(grid.columns)) continue;
    const std::optional<int> page = parse_numeral(running_text(sheet, cell.phrases.back().words));
    if (!page) continue;
    ++pages;
    falls += *page < std::exchange(previous, *page);
  }
  const Tally& titles = census.columns[grid.columns.size() - 2];
  return pages >= 3 && pages * 5 >= census.columns.back().cells * 4 && falls <= (pages + 2) / 8 &&
         titles.numbers * 2 < titles.cells;
}

// Markers or line numbers before one column of text.
bool is_list(const Sheet& sheet, const Grid& grid, const Census& census) {
  const auto is_marker = [&sheet](const GridCell& cell) {
    const Phrase& phrase = cell.phrases.front();
    return cell.first_column == 0 && phrase.words.size() == 1 &&
           (phrase.is_value() || list_marker(running_text(sheet, phrase.words) + " item"));
  };
  const Tally& rest = census.columns.back();
  return grid.columns.size() == 2 && rest.numbers * 2 < rest.cells &&
         std::ranges::count_if(grid.cells, is_marker) * 4 > census.columns.front().cells * 3;
}

bool is_ruled_table(Survey& survey, const Grid& grid, const Census& census) {
  if (is_prose(grid, census)) return false;
  if (census.full_rows < 2 || census.filled_share < 0.4F) {
    if (is_blank_form(grid, census)) return true;
    if (census.full_rows < 4 || !grid.is_walled()) return false;
  }
  if (grid.is_walled()) return true;
  if (census.all.aligned * 2 < census.all.cells) return false;
  const bool framed_only = std::ranges::none_of(grid.rows, [&grid](const Row& row) {
    return row.begin > 0 && grid.count_ruled_above(row.begin) * 2 > std::ssize(grid.columns);
  });
  if (has_table_caption(survey, grid.box)) return true;
  return !framed_only && !is_list(survey.sheet(), grid, census) &&
         !is_contents(survey.sheet(), grid, census) && census.math_share < 0.4F;
}

bool is_aligned_table(Survey& survey, const Grid& grid, const Census& census) {
  const Sheet& sheet = survey.sheet();
  if (census.full_rows < 3 || census.filled_share < 0.5F) return false;
  if (census.all.aligned * 10 < census.all.cells * 6 || is_prose(grid, census)) return false;
  if (is_list(sheet, grid, census)) return false;
  if (has_table_caption(survey, grid.box)) return true;
  if (census.math_share > 0.2F || is_contents(sheet, grid, census)) return false;
  const auto is_numeric = [](const Tally& column) {
    return column.numbers >= 2 && column.numbers * 2 > column.cells;
  };
  const auto numeric = std::count_if(census.columns.begin() + 1, census.columns.end(), is_numeric);
  if (numeric >= 2) return true;
  if (census.monospace_share > 0.7F) return false;
  if (numeric == 1) return census.full_rows >= 4 && census.filled_share > 0.7F;
  const auto is_bold = [](const TextLine& line) {
    return std::ranges::all_of(line.phrases, &Phrase::bold);
  };
  const bool headed = grid.header_lines > 0 && grid.lines.front().phrases.size() > 1 &&
                      ((is_bold(grid.lines.front()) && !is_bold(grid.lines[grid.header_lines])) ||
                       grid.count_ruled_above(grid.header_lines) > 1);
  return census.filled_share > 0.8F && census.full_rows >= 4 &&
         (headed || (grid.columns.size() >= 3 && census.full_rows >= 5));
}

}  // namespace

bool is_table(Survey& survey, const Grid& grid, Evidence evidence) {
  if (grid.rows.size() < 2) return false;
  const Census census = take_census(survey.sheet(), grid);
  const bool plausible = evidence == Evidence::rulings ? is_ruled_table(survey, grid, census)
                                                       : is_aligned_table(survey, grid, census);
  return plausible && !is_chart(survey, grid, census);
}

}  // namespace octavo::parsing::tables
