#include "parse/tables/row_splitter.h"

#include "parse/basics/characters.h"

namespace octavo::parsing::tables {
namespace {

constexpr float stagger_em = 0.8F;  // Lines closer than this are those of centred cells.
constexpr float max_leading_em = 1.75F;
constexpr float row_padding_em = 0.15F;  // The least that sets rows off from the lines in a cell.

int32_t last_row_tag(const TextLine& line) {
  return std::ranges::max(line.phrases, {}, &Phrase::row_tag).row_tag;
}

// In such a table, a small letter does not show that a label goes on from the line above.
bool has_lower_case_labels(std::span<const TextLine> body) {
  const auto lower = std::ranges::count_if(body, [](const TextLine& line) {
    return line.has_label() && line.phrases.size() > 1 && is_lower(line.phrases.front().first);
  });
  return is_lower(body.front().phrases.front().first) ||
         lower * 10 > std::ranges::count_if(body, &TextLine::has_label) * 7;
}

}  // namespace

bool reads_on(const Phrase& above, const Phrase& below) {
  if (above.is_value()) return above.last == U'±' || below.first == U'±';
  return is_lower(below.first) || below.first == '(' || is_hyphen(above.last) ||
         is_one_of(above.last, U",&/");
}

void OpenRow::clear() {
  std::ranges::fill(lowest_, nullptr);
  row_tag_ = -1;
}

void OpenRow::add(const TextLine& line) {
  row_tag_ = std::max(row_tag_, last_row_tag(line));
  for (const Phrase& phrase : line.phrases) {
    std::fill(&lowest_[phrase.first_column], &lowest_[phrase.last_column] + 1, &phrase);
  }
}

const Phrase* OpenRow::above(const Phrase& phrase) const {
  for (int column = phrase.first_column; column <= phrase.last_column; ++column) {
    if (lowest_[column]) return lowest_[column];
  }
  return nullptr;
}

bool OpenRow::is_label_only() const {
  return std::ranges::all_of(lowest_,
                             [](const Phrase* at) { return !at || at->first_column == 0; });
}

// What the phrases of a line are to those above them in the open row.
struct RowSplitter::Stacking {
  int stacked = 0;   // Have a phrase above them.
  int values = 0;    // Are a value under a value.
  int reading = 0;   // Read on.
  int wrapped = 0;   // Begin with a word that had no room above.
  int drawn_on = 0;  // Are drawn right after it.
  int restyled = 0;  // Differ in weight or size.
  bool label_reads_on = false;
};

RowSplitter::RowSplitter(const Grid& grid, const DrawingOrder& order)
    : grid_(grid),
      order_(order),
      lower_case_labels_(has_lower_case_labels(std::span(grid.lines).subspan(grid.header_lines))),
      open_(grid.columns.size()) {}

std::vector<Row> RowSplitter::split(const Row& band) {
  band_ = band;
  tight_em_ = find_tight_pitch();
  std::vector<Row> rows;
  for (size_t line = band.begin; line < band.end; ++line) {
    if (line == band.begin || !continues(line)) {
      rows.push_back({line, line});
      open_.clear();
    }
    ++rows.back().end;
    open_.add(grid_.lines[line]);
  }
  return rows;
}

float RowSplitter::pitch_em(size_t below) const {
  const TextLine& line = grid_.lines[below];
  const TextLine& above = grid_.lines[below - 1];
  return (line.baseline - above.baseline) / std::max(line.size, above.size);
}

// Where rows are set further apart than the lines in a cell, a pitch between the two; else 0.
float RowSplitter::find_tight_pitch() const {
  float least = far_away;
  for (size_t line = band_.begin + 1; line < band_.end; ++line) {
    const float pitch = pitch_em(line);
    if (pitch > stagger_em) least = std::min(least, pitch);
  }
  const float tight_em = least + row_padding_em;
  int loose = 0;
  int tight_records = 0;
  for (size_t line = band_.begin + 1; line < band_.end; ++line) {
    const TextLine& above = grid_.lines[line - 1];
    const TextLine& below = grid_.lines[line];
    const bool full = below.phrases.size() >= grid_.columns.size() &&
                      !is_lower(below.phrases.back().first) && above.has_label();
    if (pitch_em(line) > tight_em) {
      ++loose;
    } else {
      tight_records += full || (above.has_values() && below.has_values() && below.has_label());
    }
  }
  return least < max_leading_em && loose > 2 * tight_records ? tight_em : 0;
}

RowSplitter::Stacking RowSplitter::compare(const TextLine& line) const {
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
    stacking.values += above->is_value() && phrase.is_value() && !reading;
    stacking.reading += reading;
    stacking.drawn_on += phrase.is_drawn_right_after(*above);
    stacking.wrapped += above->words.size() > 1 && above->last != ':' &&
                        room < width(phrase.words.front().box) + phrase.size / 4;
    stacking.restyled += above->bold != phrase.bold || !within(above->size, phrase.size, 0.1F);
    stacking.label_reads_on |= label && reading && phrase.first != '(';
  }
  return stacking;
}

bool RowSplitter::continues(size_t at) const {
  const TextLine& line = grid_.lines[at];
  const Stacking stacking = compare(line);
  const bool two_in_one_cell = stacking.values == 1 && stacking.drawn_on > 0 && !line.has_label();
  if (stacking.values > 0 && !two_in_one_cell) return false;
  const Phrase* label = open_.above(line.phrases.front());
  if (open_.is_label_only() && label && label->last == ':' && line.has_values()) return false;
  if (const std::optional<bool> made = continues_as_made(at, stacking)) return *made;
  if (const std::optional<bool> spaced = continues_as_spaced(at, stacking)) return *spaced;
  return continues_as_worded(at, stacking);
}

// By the tags and the order of drawing.
std::optional<bool> RowSplitter::continues_as_made(size_t at, const Stacking& stacking) const {
  const TextLine& line = grid_.lines[at];
  const bool staggered = pitch_em(at) < stagger_em;
  if (open_.row_tag() >= 0) {
    if (last_row_tag(line) == open_.row_tag()) return true;
    // Tags that were guessed by a program often make a row of every line.
    if (last_row_tag(line) > open_.row_tag() && !staggered && stacking.reading == 0) return false;
  }
  const bool all_drawn_on = stacking.stacked > 0 && stacking.drawn_on == stacking.stacked;
  const bool all_read_on = stacking.label_reads_on && stacking.reading == stacking.stacked;
  if (!order_.breaks[at]) {
    const bool new_values =
        line.has_values() && stacking.stacked < std::ssize(line.phrases) && line.has_label();
    return order_.by_rows && all_drawn_on && !new_values ? std::optional(true) : std::nullopt;
  }
  if (order_.opens_group(at) && !all_read_on && stacking.drawn_on == 0 && !open_.is_label_only())
    return false;
  const bool looks_apart = stacking.wrapped == 0 && stacking.reading < stacking.stacked;
  if (stacking.stacked >= 2 && !staggered && !all_read_on && (order_.by_cells > 0 || looks_apart))
    return false;
  return std::nullopt;
}

std::optional<bool> RowSplitter::continues_as_spaced(size_t at, const Stacking& stacking) const {
  const float pitch = pitch_em(at);
  if (pitch < stagger_em) return stacking.stacked < 2 || stacking.drawn_on + stacking.reading > 0;
  if (pitch > max_leading_em || is_outdented(grid_.lines[at])) return false;
  if (tight_em_ > 0) return pitch <= tight_em_ && stacking.restyled * 2 <= stacking.stacked;
  return std::nullopt;
}

bool RowSplitter::continues_as_worded(size_t at, const Stacking& stacking) const {
  const TextLine& line = grid_.lines[at];
  const size_t cells = line.phrases.size();
  if (stacking.restyled > 0) return false;
  if (!line.has_label()) {
    if (stacking.stacked == 0) return true;
    if (cells == 1 && stacking.drawn_on == 1 && open_.above(line.phrases[0])->last == '.')
      return true;
    const bool few = cells == 1 || cells + 1 < grid_.columns.size();
    return !line.has_values() && (stacking.reading > 0 || (stacking.wrapped > 0 && few));
  }
  if (open_.is_label_only()) {
    const bool flush = std::abs(line.box.x0 - grid_.lines[at - 1].box.x0) < 1;
    return stacking.reading > 0 || (stacking.wrapped > 0 && (flush || hangs(at)));
  }
  if (cells == 1) return stacking.reading > 0 || (stacking.wrapped > 0 && !opens_next(at));
  return stacking.label_reads_on && !line.has_values() && stacking.reading + stacking.wrapped > 1;
}

bool RowSplitter::is_outdented(const TextLine& line) const {
  const Phrase& label = line.phrases.front();
  const Phrase* above = open_.above(label);
  return line.has_label() && above && label.box.x0 < above->box.x0 - 1 &&
         label.box.x1 < above->box.x1 - 1 && !is_lower(label.first);
}

// A hanging indent is smaller than those that show rank, and is not shared by the next line.
bool RowSplitter::hangs(size_t at) const {
  if (at + 1 == grid_.lines.size()) return true;
  const float x = grid_.lines[at].box.x0;
  return x > grid_.lines[at - 1].box.x0 + 1 && x > grid_.lines[at + 1].box.x0 + 1;
}

// Whether a label that is alone on its line belongs with what follows it.
bool RowSplitter::opens_next(size_t at) const {
  if (at + 1 == band_.end) return false;
  const Phrase& label = grid_.lines[at].phrases.front();
  const Phrase& next = grid_.lines[at + 1].phrases.front();
  return label.last == ':' || pitch_em(at + 1) < stagger_em ||
         label.box.x0 < grid_.lines[at - 1].box.x0 - 1 ||
         (next.first_column == 0 && (next.box.x0 > label.box.x0 + 1 || reads_on(label, next)));
}

}  // namespace octavo::parsing::tables
