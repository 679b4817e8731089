#include "parse/tables/census.h"

#include <utility>

#include "parse/basics/characters.h"
#include "parse/layout/lines.h"
#include "parse/layout/text.h"

namespace octavo::parsing::tables {
namespace {

void count_cell(const GridCell& cell, const Phrase* above, Tally& tally) {
  const Phrase& first = cell.phrases.front();
  const Phrase& last = cell.phrases.back();
  ++tally.cells;
  tally.numbers += first.wording == Wording::number;
  tally.marks += first.wording == Wording::mark;
  tally.crowded += first.wording == Wording::number && last.wording == Wording::number &&
                   overlap_x(first.box, last.box) < -first.size;
  tally.aligned += !above || are_aligned(*above, first);
  tally.flush += !above || std::abs(above->box.x0 - first.box.x0) < first.size / 8;
  tally.phrases += cell.phrases.size();
  tally.long_phrases += std::ranges::count_if(cell.phrases, &Phrase::is_long);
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

// Whether a caption under `box` is nearer to a ruling or a row that follows it.
bool heads_the_next(Survey& survey, const Box& box, const TextLine& caption) {
  const Box strip{box.x0, caption.box.y1, box.x1, 2 * caption.box.y1 - box.y1};
  const auto is_under = [&](const Ruling& ruling) { return ruling.reaches(middle_x(caption.box)); };
  const auto is_row = [](const TextLine& line) { return line.phrases.size() > 1; };
  return std::ranges::any_of(between(survey.rulings().across, strip.y0, strip.y1), is_under) ||
         std::ranges::any_of(survey.lines_in(strip), is_row);
}

CaptionLabel::Kind find_caption(Survey& survey, const Box& box) {
  const float reach = 5 * survey.sheet().body_size;
  CaptionLabel::Kind found = CaptionLabel::Kind::none;
  for (const Box& strip : {Box{box.x0, box.y0 - reach, box.x1, box.y0},
                           Box{box.x0, box.y1, box.x1, box.y1 + 0.7F * reach}}) {
    for (const TextLine& line : survey.lines_in(strip)) {
      const std::string text = running_text(survey.sheet(), line.phrases.front().words);
      const CaptionLabel label = caption_label(text);
      // An exhibit may be either kind.
      if (!label.set_off || comparable(text).starts_with("exhibit")) continue;
      if (line.baseline > box.y1 && heads_the_next(survey, box, line)) continue;
      if (found != CaptionLabel::Kind::table) found = label.kind;
    }
  }
  return found;
}

}  // namespace

Census take_census(Survey& survey, const Grid& grid) {
  Census census{.columns = std::vector<Tally>(grid.columns.size())};
  std::vector<int> cells_in_row(grid.rows.size());
  std::vector<const Phrase*> lowest(grid.columns.size());
  for (const GridCell& cell : grid.cells) {
    const Phrase* above = std::exchange(lowest[cell.first_column], &cell.phrases.front());
    count_cell(cell, above, census.columns[cell.first_column]);
    count_cell(cell, above, census.all);
    census.full_rows += ++cells_in_row[cell.first_row] == 2;
    census.filled_share +=
        (cell.last_row - cell.first_row + 1) * (cell.last_column - cell.first_column + 1);
  }
  // The heading of a section fills its row.
  for (const GridCell& cell : grid.cells) {
    if (cell.last_column == 0 && cells_in_row[cell.first_row] == 1 && cell.phrases.front().bold) {
      census.filled_share += grid.columns.size() - 1;
    }
  }
  census.filled_share /= grid.rows.size() * grid.columns.size();
  count_words(survey.sheet(), grid, census);
  census.among_typeset_text = survey.has_typeset_text();
  census.caption = find_caption(survey, grid.box);
  return census;
}

}  // namespace octavo::parsing::tables
