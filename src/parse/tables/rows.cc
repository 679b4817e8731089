#include "parse/tables/rows.h"

#include "parse/layout/characters.h"

namespace octavo::parsing::tables {
namespace {

constexpr float stagger_em = 0.8F;  // Lines closer than this are those of centred cells.
constexpr float max_leading_em = 1.75F;
constexpr float row_padding_em = 0.15F;  // The least that sets rows off from the lines in a cell.

float pitch_em(const Grid& grid, size_t below) {
  const TextLine& line = grid.lines[below];
  const TextLine& above = grid.lines[below - 1];
  return (line.baseline - above.baseline) / std::max(line.size, above.size);
}

bool has_label(const TextLine& line) { return line.phrases.front().first_column == 0; }

bool has_values(const TextLine& line) {
  return std::ranges::any_of(line.phrases, [](const Phrase& phrase) {
    return phrase.first_column > 0 && phrase.is_value();
  });
}

int32_t last_row_tag(const TextLine& line) {
  return std::ranges::max(line.phrases, {}, &Phrase::row_tag).row_tag;
}

// For each line, whether all the lines above it were drawn before it and those below. Producers
// draw a table cell by cell, so that is true of a row's first line and seldom of any other.
std::vector<bool> find_drawing_breaks(std::span<const TextLine> lines) {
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

// Positive if sentences are seen to go on in their cell before the next cell is drawn. Negative if
// they do after it, as in scans and files whose text was sorted.
int evidence_of_drawing_by_cells(const Grid& grid) {
  int evidence = 0;
  for (size_t at = 1; at < grid.lines.size(); ++at) {
    const TextLine& above = grid.lines[at - 1];
    const TextLine& line = grid.lines[at];
    if (above.phrases.size() < 2 || line.phrases.size() >= above.phrases.size()) continue;
    const Phrase& phrase = line.phrases.front();
    if (phrase.first_column < above.phrases.back().first_column && line.phrases.size() == 1 &&
        is_lower(phrase.first)) {
      evidence += phrase.is_drawn_right_after(above.phrases.back()) ? -1 : 1;
    }
  }
  return evidence;
}

// The lowest phrase so far in each column of the row that is being gathered.
class OpenRow {
 public:
  explicit OpenRow(size_t columns) : lowest_(columns) {}

  void clear() {
    std::ranges::fill(lowest_, nullptr);
    row_tag_ = -1;
  }
  int32_t row_tag() const { return row_tag_; }
  void add(const TextLine& line) {
    row_tag_ = std::max(row_tag_, last_row_tag(line));
    for (const Phrase& phrase : line.phrases) {
      std::fill(&lowest_[phrase.first_column], &lowest_[phrase.last_column] + 1, &phrase);
    }
  }
  const Phrase* above(const Phrase& phrase) const {
    for (int column = phrase.first_column; column <= phrase.last_column; ++column) {
      if (lowest_[column]) return lowest_[column];
    }
    return nullptr;
  }
  bool is_label_only() const {
    return std::ranges::all_of(lowest_,
                               [](const Phrase* at) { return !at || at->first_column == 0; });
  }

 private:
  std::vector<const Phrase*> lowest_;
  int32_t row_tag_ = -1;
};

// What the phrases of a line are to those above them in the open row.
struct Stacking {
  int stacked = 0;   // Have a phrase above them.
  int values = 0;    // Are a value under a value.
  int reading = 0;   // Read on.
  int wrapped = 0;   // Begin with a word that had no room above.
  int drawn_on = 0;  // Are drawn right after it.
  int restyled = 0;  // Differ in weight or size.
  bool label_reads_on = false;
};

class BodySplitter {
 public:
  explicit BodySplitter(const Grid& grid)
      : grid_(grid), open_(grid.columns.size()), drawing_breaks_(find_drawing_breaks(grid.lines)) {
    const auto breaks =
        std::count(drawing_breaks_.begin() + grid.header_lines + 1, drawing_breaks_.end(), true);
    by_cells_evidence_ = evidence_of_drawing_by_cells(grid);
    drawn_by_rows_ = breaks > 0 && breaks * 8 >= std::ssize(grid.lines);
    const auto body = std::span(grid.lines).subspan(grid.header_lines);
    const auto labelled = std::ranges::count_if(body, has_label);
    const auto lower = std::ranges::count_if(body, [](const TextLine& line) {
      return has_label(line) && line.phrases.size() > 1 && is_lower(line.phrases.front().first);
    });
    const bool opens_lower = !body.empty() && is_lower(body.front().phrases.front().first);
    lower_case_labels_ = opens_lower || lower * 10 > labelled * 7;
  }

  // Whether `rows` have several cells, but for a heading, and each is drawn before the next.
  bool are_drawn_in_turn(std::span<const Row> rows) const {
    size_t several = 0;
    size_t full = 0;
    for (const Row& row : rows) {
      if (&row != rows.data() && !drawing_breaks_[row.begin]) return false;
      const size_t cells = grid_.lines[row.begin].phrases.size();
      several += cells > 1;
      full += cells == grid_.columns.size();
    }
    return by_cells_evidence_ >= 0 && several + 1 >= rows.size() &&
           (several >= 3 || (full == 2 && !grid_.is_walled()));
  }

  std::vector<Row> split(const Row& band) {
    const float tight_em = find_tight_pitch(band);
    std::vector<Row> rows;
    for (size_t line = band.begin; line < band.end; ++line) {
      if (line == band.begin || !continues(line, band, tight_em)) {
        rows.push_back({line, line});
        open_.clear();
      }
      ++rows.back().end;
      open_.add(grid_.lines[line]);
    }
    return rows;
  }

 private:
  // Where rows are set further apart than the lines in a cell, a pitch between the two; else 0.
  float find_tight_pitch(const Row& band) const {
    float least = far_away;
    for (size_t line = band.begin + 1; line < band.end; ++line) {
      const float pitch = pitch_em(grid_, line);
      if (pitch > stagger_em) least = std::min(least, pitch);
    }
    const float tight_em = least + row_padding_em;
    int loose = 0;
    int tight_records = 0;
    for (size_t line = band.begin + 1; line < band.end; ++line) {
      const TextLine& above = grid_.lines[line - 1];
      const TextLine& below = grid_.lines[line];
      const bool full = below.phrases.size() >= grid_.columns.size() &&
                        !is_lower(below.phrases.back().first) && has_label(above);
      if (pitch_em(grid_, line) > tight_em) {
        ++loose;
      } else {
        tight_records += full || (has_values(above) && has_values(below) && has_label(below));
      }
    }
    return least < max_leading_em && loose > 2 * tight_records ? tight_em : 0;
  }

  Stacking compare(const TextLine& line) const {
    Stacking stacking;
    for (const Phrase& phrase : line.phrases) {
      const Phrase* above = open_.above(phrase);
      if (!above || above->baseline == phrase.baseline) continue;
      const Column& first = grid_.columns[above->first_column];
      const float room =
          grid_.columns[above->last_column].text_x1 - first.text_x0 - width(above->box);
      const bool label = phrase.first_column == 0;
      const bool reading =
          reads_on(*above, phrase) && !(label && lower_case_labels_ && is_lower(phrase.first));
      ++stacking.stacked;
      stacking.values += above->is_value() && phrase.is_value();
      stacking.reading += reading;
      stacking.drawn_on += phrase.is_drawn_right_after(*above);
      stacking.wrapped += above->words.size() > 1 && above->last != ':' &&
                          room < width(phrase.words.front().box) + phrase.size / 4;
      stacking.restyled += above->bold != phrase.bold || !within(above->size, phrase.size, 0.1F);
      stacking.label_reads_on |= label && reading && phrase.first != '(';
    }
    return stacking;
  }

  bool continues(size_t at, const Row& band, float tight_em) const {
    const TextLine& line = grid_.lines[at];
    const float pitch = pitch_em(grid_, at);
    const Stacking stacking = compare(line);
    if (open_.row_tag() >= 0 && last_row_tag(line) > open_.row_tag() && pitch > stagger_em &&
        stacking.reading == 0)
      return false;
    if (stacking.values > 0 && (stacking.values > 1 || has_label(line) || stacking.drawn_on == 0))
      return false;
    const bool tagged_alike = open_.row_tag() >= 0 && last_row_tag(line) == open_.row_tag();
    const bool drawn_alike = drawn_by_rows_ && !drawing_breaks_[at] &&
                             stacking.drawn_on == stacking.stacked && stacking.stacked > 0;
    if (tagged_alike || (drawn_alike && !has_values(line))) return true;
    if (opens_drawn_row(at) && stacking.drawn_on == 0) return false;
    if (pitch < stagger_em) return stacking.stacked < 2 || stacking.drawn_on + stacking.reading > 0;
    if (pitch > max_leading_em || is_outdented(line)) return false;
    const bool looks_apart = stacking.wrapped == 0 && stacking.reading < stacking.stacked;
    if (stacking.stacked >= 2 && drawing_breaks_[at] && (by_cells_evidence_ > 0 || looks_apart))
      return false;
    if (tight_em > 0) return pitch <= tight_em && stacking.restyled * 2 <= stacking.stacked;
    if (stacking.restyled > 0) return false;
    if (!has_label(line)) {
      if (stacking.stacked == 0) return true;
      return !has_values(line) && stacking.reading + stacking.wrapped > 0 &&
             (stacking.reading > 0 || line.phrases.size() == 1 ||
              line.phrases.size() + 1 < grid_.columns.size());
    }
    if (open_.is_label_only()) return stacking.reading > 0 || (stacking.wrapped > 0 && hangs(at));
    if (line.phrases.size() > 1) {
      return stacking.label_reads_on && !has_values(line) &&
             stacking.reading + stacking.wrapped > 1;
    }
    return stacking.reading > 0 || (stacking.wrapped > 0 && !opens_next(at, band));
  }

  // Whether the cells of several lines are drawn together from this line on.
  bool opens_drawn_row(size_t at) const {
    return drawn_by_rows_ && drawing_breaks_[at] && at + 1 < grid_.lines.size() &&
           !drawing_breaks_[at + 1] && !open_.is_label_only();
  }

  bool is_outdented(const TextLine& line) const {
    const Phrase& label = line.phrases.front();
    const Phrase* above = open_.above(label);
    return has_label(line) && above && label.box.x0 < above->box.x0 - 1 &&
           label.box.x1 < above->box.x1 - 1 && !is_lower(label.first);
  }

  // A hanging indent is smaller than those that show rank, and is not shared by the next line.
  bool hangs(size_t at) const {
    if (at + 1 == grid_.lines.size()) return true;
    const float x = grid_.lines[at].box.x0;
    return x > grid_.lines[at - 1].box.x0 + 1 && x > grid_.lines[at + 1].box.x0 + 1;
  }

  // Whether a label that is alone on its line belongs with what follows it.
  bool opens_next(size_t at, const Row& band) const {
    if (at + 1 == band.end) return false;
    const Phrase& label = grid_.lines[at].phrases.front();
    const Phrase& next = grid_.lines[at + 1].phrases.front();
    return label.last == ':' || pitch_em(grid_, at + 1) < stagger_em ||
           label.box.x0 < grid_.lines[at - 1].box.x0 - 1 ||
           (next.first_column == 0 && (next.box.x0 > label.box.x0 + 1 || reads_on(label, next)));
  }

  const Grid& grid_;
  OpenRow open_;
  std::vector<bool> drawing_breaks_;
  bool drawn_by_rows_ = false;
  int by_cells_evidence_ = 0;
  bool lower_case_labels_ = false;
};

// In a table that rules its rows, lines between two rulings are one row unless they plainly are
// records of their own.
bool are_records(const Grid& grid, std::span<const Row> rows) {
  size_t with_values = 0;
  size_t values = 0;
  size_t full = 0;
  for (const Row& row : rows) {
    const auto lines = std::span(grid.lines).subspan(row.begin, row.end - row.begin);
    const auto record = std::ranges::find_if(lines, has_values);
    if (record != lines.end() && record->phrases.size() > 1) {
      const Phrase& label = record->phrases.front();
      const bool labelled = !label.is_value() || label.first_column == 0 || rows.size() > 2;
      if (labelled && label.first != '(' && record->phrases.back().first != '(') {
        ++with_values;
        values += std::ranges::count_if(record->phrases, &Phrase::is_value);
      }
    }
    full += lines.size() == 1 && lines.front().phrases.size() >= grid.columns.size();
  }
  if (with_values >= 4 || (with_values * 2 > rows.size() && values >= 3)) return true;
  return full >= 3 && full * 5 >= (rows.back().end - rows.front().begin) * 4;
}

// A heading goes on downwards for as long as it stays over the same columns.
void add_header_rows(const Grid& grid, std::vector<Row>& rows) {
  OpenRow open(grid.columns.size());
  for (size_t line = 0; line < grid.header_lines; ++line) {
    const auto narrows = [&open](const Phrase& phrase) {
      const Phrase* above = open.above(phrase);
      return above &&
             (above->first_column < phrase.first_column || above->last_column > phrase.last_column);
    };
    if (line == 0 || grid.count_ruled_above(line) > 0 ||
        std::ranges::count_if(grid.lines[line].phrases, narrows) > 1) {
      rows.push_back({line, line});
      open.clear();
    }
    ++rows.back().end;
    open.add(grid.lines[line]);
  }
}

std::vector<Row> find_ruled_bands(const Grid& grid) {
  std::vector<Row> bands;
  for (size_t line = grid.header_lines; line < grid.lines.size(); ++line) {
    if (bands.empty() || grid.count_ruled_above(line) > 0) bands.push_back({line, line});
    ++bands.back().end;
  }
  return bands;
}

}  // namespace

std::vector<Row> find_rows(const Grid& grid) {
  std::vector<Row> rows;
  add_header_rows(grid, rows);
  const std::vector<Row> bands = find_ruled_bands(grid);
  const auto ruled_right_across = std::ranges::count_if(bands, [&grid](const Row& band) {
    return band.begin == grid.header_lines || grid.is_ruled_above(band.begin, 0);
  });
  const bool rules_its_rows =
      ruled_right_across >= 3 || (grid.is_walled() && bands.size() + rows.size() > 1);
  BodySplitter splitter(grid);
  for (const Row& band : bands) {
    const std::vector<Row> parts = splitter.split(band);
    const bool most_of_table =
        parts.size() >= (grid.is_walled() ? 10 : 4) && parts.size() > 2 * bands.size();
    if (!rules_its_rows || most_of_table || (parts.size() > 1 && are_records(grid, parts)) ||
        splitter.are_drawn_in_turn(parts)) {
      rows.insert(rows.end(), parts.begin(), parts.end());
    } else {
      rows.push_back(band);
    }
  }
  return rows;
}

bool reads_on(const Phrase& above, const Phrase& below) {
  if (above.is_value()) return false;
  return is_lower(below.first) || below.first == '(' || is_hyphen(above.last) ||
         is_one_of(above.last, U",&/");
}

}  // namespace octavo::parsing::tables
