#include "parse/layout/lines.h"

#include "parse/basics/characters.h"
#include "parse/basics/tallies.h"
#include "parse/layout/bidi.h"
#include "parse/layout/text.h"

namespace octavo::parsing {
namespace {

constexpr float min_space_em = 0.14F;   // Between words that were not drawn in turn.
constexpr float sure_space_em = 0.45F;  // Even where the PDF has none.
constexpr float max_link_height_em = 4;
constexpr int max_links_tried = 64;  // For one word.

bool has_space_between(const Sheet& sheet, const Word& left, const Word& right) {
  const float em = std::max(left.size, right.size);
  const float gap = right.box.x0 - left.box.x1;
  const Glyph& first = sheet.glyphs(right).front();
  if (is_unspaced(first.code) && is_unspaced(sheet.glyphs(left).back().code)) {
    return gap > (first.space_before ? min_space_em : 1) * em;  // Justified, or read by OCR.
  }
  if (left.end != right.begin) return gap > min_space_em * em || gap < -em;
  if (left.length() <= 2 && left.size > 1.9F * right.size && gap < min_space_em * em) return false;
  return first.space_before || gap > sure_space_em * em;
}

// The links at the height of `word`.
std::span<const Link> links_near(const Sheet& sheet, const Word& word) {
  const auto top = [](const Link& link) { return link.box.y0; };
  const float y = middle_y(word.box);
  const auto end = std::ranges::upper_bound(sheet.links, y, {}, top);
  const auto begin = std::ranges::lower_bound(sheet.links.begin(), end,
                                              y - max_link_height_em * word.size, {}, top);
  return {end - std::min<ptrdiff_t>(end - begin, max_links_tried), end};
}

int32_t link_at(const Sheet& sheet, std::span<const Link> links, const Glyph& glyph) {
  for (const Link& link : links) {
    if (holds_middle(link.box, sheet.from_page(glyph.box))) return &link - sheet.links.data();
  }
  return -1;
}

void write_letters(const Sheet& sheet, std::span<const Letter> letters, Line& line) {
  line.text.reserve(letters.size());
  const Letter* previous = nullptr;  // While a span is open, its last letter.
  for (const Letter& letter : letters) {
    const auto begin = static_cast<uint32_t>(line.text.size());
    append_utf8(line.text, letter.code);
    if (letter.code == ' ') continue;
    const auto end = static_cast<uint32_t>(line.text.size());
    if (!letter.bold && !letter.italic && !letter.monospace && letter.link < 0) {
      previous = nullptr;
      continue;
    }
    if (previous && previous->bold == letter.bold && previous->italic == letter.italic &&
        previous->monospace == letter.monospace && previous->link == letter.link) {
      line.spans.back().end = end;
    } else {
      add_span(line.spans,
               {begin, end, letter.bold, letter.italic, letter.monospace,
                letter.link < 0 ? std::string() : sheet.links[letter.link].target},
               line.text);
    }
    previous = &letter;
  }
}

// How many of a line's letters are of each sort. Mathematics and code say nothing about emphasis.
struct LetterCounts {
  uint32_t text = 0;
  uint32_t bold = 0;
  uint32_t italic = 0;
  uint32_t upper = 0;
  uint32_t lower = 0;
  uint32_t all = 0;
  uint32_t right_to_left = 0;

  void add(char32_t code, const Typeface& face, bool counts_for_emphasis) {
    ++all;
    right_to_left += is_right_to_left(code);
    if (!counts_for_emphasis) return;
    ++text;
    bold += face.bold;
    italic += face.italic;
    upper += is_upper(code);
    lower += is_lower(code);
  }
};

LetterCounts count_letters(const Sheet& sheet, Line& line) {
  const bool all_monospace = std::ranges::all_of(
      line.words, [&sheet](const Word& word) { return sheet.typeface(word).monospace; });
  LetterCounts counts;
  for (const Word& word : line.words) {
    uint32_t plain_letters = 0;
    for (const Glyph& glyph : sheet.glyphs(word)) {
      const Typeface& face = sheet.typefaces[glyph.font];
      const bool math = face.math || (!face.monospace && is_mathematical(glyph.code));
      line.math_length += math;
      line.monospace_length += face.monospace;
      if (math || !is_letter(glyph.code)) continue;
      plain_letters += is_unspaced(glyph.code) ? 3 : 1;
      counts.add(glyph.code, face, all_monospace || !face.monospace);
    }
    line.length += word.length();
    if (plain_letters >= 3) line.prose_length += word.length();
  }
  return counts;
}

void measure_style(const Sheet& sheet, const LetterCounts& counts, Line& line) {
  Majority<uint32_t> color;
  Majority<uint32_t> font;
  Majority<int32_t> tag;
  for (const Word& word : line.words) {
    const Glyph& glyph = sheet.glyphs(word)[word.length() / 2];
    color.add(glyph.color, word.length());
    font.add(sheet.typefaces[glyph.font].id, word.length());
    tag.add(glyph.tag, word.length());
  }
  const auto nearly_all = [&counts](uint32_t count) { return count * 10 > counts.text * 9; };
  const Word& main = main_word(line.words);
  line.style = {.size = main.size,
                .color = color.value(),
                .font = font.value(),
                .bold = nearly_all(counts.bold),
                .italic = nearly_all(counts.italic),
                .capitals = counts.upper >= 3 && counts.lower * 8 < counts.upper,
                .monospace = line.monospace_length * 10 > line.length * 9};
  line.tag = tag.value();
  line.baseline = main.baseline;
}

void measure_gaps(const Sheet& sheet, Line& line) {
  const std::vector<Word>& words = line.words;
  const auto gap_before = [&words](size_t at) { return words[at].box.x0 - words[at - 1].box.x1; };
  for (size_t index = 1; index < words.size(); ++index) {
    line.widest_gap = std::max(line.widest_gap, gap_before(index));
  }
  const Word& first = line.right_to_left ? words.back() : words.front();
  line.first_word_width =
      is_unspaced(sheet.glyphs(first).front().code) ? first.size : width(first.box);
  if (words.size() == 1) return;
  line.first_gap = gap_before(1);
  line.last_gap = gap_before(words.size() - 1);
  if (line.right_to_left) std::swap(line.first_gap, line.last_gap);
  line.starts_raised = first.length() <= 3 && first.size < 0.9F * line.style.size &&
                       line.baseline - first.baseline > 0.15F * line.style.size;
}

// Runs keep their own order, which is the best one for scripts and fractions, unless one was drawn
// into the holes of another.
std::vector<Word> words_of_row(std::span<Run> row) {
  std::ranges::stable_sort(row, {}, [](const Run& run) { return run.core.x0; });
  std::vector<Word> words;
  bool runs_overlap = false;
  for (const Run& run : row) {
    runs_overlap |= !words.empty() && run.core.x0 < words.back().box.x0;
    words.insert(words.end(), run.words.begin(), run.words.end());
  }
  if (!runs_overlap) return words;
  std::vector<Word> sorted = words;
  std::ranges::stable_sort(sorted, {}, [](const Word& word) { return word.box.x0; });
  const auto collide = [](const Word& a, const Word& b) {
    return a.box.x1 - b.box.x0 > a.size / 2;
  };
  return std::ranges::adjacent_find(sorted, collide) == sorted.end() ? sorted : words;
}

}  // namespace

Line spell_line(const Sheet& sheet, std::vector<Word> words) {
  Line line{.words = std::move(words)};
  line.box = bounds(line.words);
  const LetterCounts counts = count_letters(sheet, line);
  line.right_to_left = counts.right_to_left * 5 > counts.all * 2;
  measure_style(sheet, counts, line);
  measure_gaps(sheet, line);

  std::vector<Letter> letters;
  letters.reserve(line.length + line.words.size());
  for (const Word& word : line.words) {
    const bool after_note_mark =
        line.starts_raised && &word == &line.words[1] && line.prose_length * 3 > line.length;
    if (after_note_mark || (!letters.empty() && has_space_between(sheet, *(&word - 1), word))) {
      letters.push_back({' '});
    }
    const std::span<const Link> links = links_near(sheet, word);
    for (const Glyph& glyph : sheet.glyphs(word)) {
      const Typeface& face = sheet.typefaces[glyph.font];
      letters.push_back(
          {glyph.code, link_at(sheet, links, glyph), face.bold, face.italic, face.monospace});
    }
  }
  line.reordered = counts.right_to_left > 0;
  if (line.reordered) to_reading_order(letters, line.right_to_left);
  write_letters(sheet, letters, line);
  return line;
}

std::vector<Line> make_lines(const Sheet& sheet, std::vector<Run> runs) {
  std::ranges::stable_sort(runs, {}, &Run::baseline);
  std::vector<Line> lines;
  for (size_t begin = 0, end = 0; begin < runs.size(); begin = end) {
    const Run* longest = &runs[begin];
    for (end = begin + 1; end < runs.size(); ++end) {
      const Run& run = runs[end];
      const float lower = std::min(height(run.core), height(longest->core));
      if (overlap_y(run.core, longest->core) < 0.4F * lower) break;
      if (run.length > longest->length) longest = &run;
    }
    lines.push_back(spell_line(sheet, words_of_row(std::span(runs).subspan(begin, end - begin))));
  }
  return lines;
}

std::string running_text(const Sheet& sheet, std::span<const Word> words) {
  Block block;
  for (const Line& line : make_lines(sheet, find_runs(words))) append_line(block, line.text, {});
  return std::move(block.text);
}

}  // namespace octavo::parsing
