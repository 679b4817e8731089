#include "parse/layout/stamps.h"

#include "parse/basics/characters.h"
#include "parse/layout/patterns.h"
#include "parse/layout/runs.h"

namespace octavo::parsing {
namespace {

constexpr float min_watermark_points = 24;
constexpr size_t min_margin_numbers = 15;

bool is_pale_grey(uint32_t color) {
  const auto [low, high] = std::minmax({color >> 16 & 0xFF, color >> 8 & 0xFF, color & 0xFF});
  return low >= 0xB0 && high <= 0xF0 && high - low < 0x10;
}

class Watermarks {
 public:
  explicit Watermarks(const PageContent& content) : content_(content) {
    float sum = 0;
    float count = 0;
    for (const Glyph& glyph : content.glyphs) {
      if (glyph.flow == Flow::slanted) continue;
      sum += glyph.size;
      ++count;
    }
    if (count > 0) min_size_ = std::max(min_watermark_points, 2 * sum / count);
  }

  // Why `glyph` is part of one, or null.
  const char* reason(const Glyph& glyph) const {
    if (glyph.tag >= 0 && content_.tags[glyph.tag].role == "Watermark") return "tagged as such";
    if (glyph.size < min_size_) return nullptr;
    if (glyph.flow == Flow::slanted) return "large and slanted";
    const bool central = std::abs(middle_y(glyph.box) / content_.page.height - 0.5F) < 0.2F;
    return glyph.size > 2 * min_size_ && central && is_pale_grey(glyph.color)
               ? "very large and pale"
               : nullptr;
  }

 private:
  const PageContent& content_;
  float min_size_ = far_away;
};

bool follows(const Glyph& previous, const Glyph& glyph) {
  return distance_between(previous.box, glyph.box) < 2 * glyph.size &&
         within(previous.size, glyph.size, 0.2F);
}

struct Number {
  size_t word = 0;
  int value = 0;
  bool beside_code = false;
};

// Whole numbers that begin a run, with a clear gap after them.
std::vector<Number> find_numbers(const Sheet& sheet, std::span<const Run> runs) {
  std::vector<Number> numbers;
  for (const Run& run : runs) {
    const Word& word = run.words.front();
    if (word.length() > 4 || !is_digit(sheet.glyphs(word).front().code)) continue;
    const std::optional<int> value = parse_numeral(spell_word(sheet, word));
    if (!value) continue;
    const size_t index = &word - sheet.words.data();
    const Word* next = index + 1 < sheet.words.size() ? &word + 1 : nullptr;
    const bool beside = next && std::abs(next->baseline - word.baseline) < 0.2F * next->size;
    if (beside && next->box.x0 - word.box.x1 < 0.5F * next->size) continue;
    const bool beside_code = beside && sheet.typeface(*next).monospace &&
                             (word.size < 0.95F * next->size || !sheet.typeface(word).monospace);
    numbers.push_back({index, *value, beside_code});
  }
  return numbers;
}

// An index column of a table counts up too, but has many cells beside each number.
bool numbers_the_page(const Sheet& sheet, std::span<const Run> runs, std::span<const Number> series,
                      const Box& box) {
  if (series.size() < min_margin_numbers || height(box) < 0.6F * sheet.height) return false;
  size_t beside = 0;
  for (const Run& run : runs) {
    if (overlap_y(run.core, box) <= 0) continue;
    if (run.core.x1 < box.x0) return false;
    beside += run.core.x1 > box.x1 + 1 && run.core.x0 > box.x1 + sheet.width / 4;
  }
  return beside < series.size() / 2 && box.x1 < sheet.width / 4;
}

}  // namespace

std::vector<Draft> take_stamps(PageContent& content) {
  const Watermarks watermarks(content);
  std::vector<Draft> drafts;
  Glyph previous;
  size_t kept = 0;
  for (const Glyph& glyph : content.glyphs) {
    const char* reason = watermarks.reason(glyph);
    if (!reason && glyph.flow != Flow::slanted) {
      content.glyphs[kept++] = glyph;
      continue;
    }
    const BlockKind kind = reason ? BlockKind::watermark : BlockKind::paragraph;
    if (drafts.empty() || drafts.back().block.kind != kind || !follows(previous, glyph)) {
      Draft& draft = drafts.emplace_back();
      draft.block.places = {{content.page.number, glyph.box}};
      draft.style.size = rounded_size(glyph.size);
      draft.line_count = 1;
      draft.set_kind(kind, reason ? reason : "slanted text");
    } else if (glyph.space_before) {
      drafts.back().block.text += ' ';
    }
    Block& block = drafts.back().block;
    append_utf8(block.text, glyph.code);
    block.places[0].box = unite(block.places[0].box, glyph.box);
    previous = glyph;
  }
  content.glyphs.resize(kept);
  return drafts;
}

std::vector<Draft> take_line_numbers(Sheet& sheet) {
  const std::vector<Run> runs = find_runs(sheet.words);
  std::vector<Number> numbers = find_numbers(sheet, runs);
  const auto box_of = [&sheet](const Number& number) { return sheet.words[number.word].box; };
  const auto breaks_series = [&](const Number& upper, const Number& lower) {
    return lower.value != upper.value + 1 || overlap_x(box_of(upper), box_of(lower)) <= 0 ||
           box_of(lower).y0 <= box_of(upper).y0 ||
           box_of(lower).y0 - box_of(upper).y1 > 6 * height(box_of(upper));
  };
  std::vector<Draft> drafts;
  std::vector<bool> taken(sheet.words.size());
  for (auto begin = numbers.begin(), end = begin; begin != numbers.end(); begin = end) {
    end = std::adjacent_find(begin, numbers.end(), breaks_series);
    if (end != numbers.end()) ++end;
    const std::span<const Number> series(begin, end);
    Box box = no_box;
    for (const Number& number : series) box = unite(box, box_of(number));
    const size_t beside_code = std::ranges::count_if(series, &Number::beside_code);
    const bool in_listing =
        beside_code * 2 >= series.size() && (series.size() > 1 || begin->value == 1);
    if (!in_listing && !numbers_the_page(sheet, runs, series, box)) continue;
    Draft& draft = drafts.emplace_back();
    draft.set_kind(BlockKind::line_numbers, "numbers that count the lines beside them");
    draft.block.places = {sheet.place(box)};
    for (const Number& number : series) {
      if (&number != series.data()) draft.block.text += ' ';
      draft.block.text += spell_word(sheet, sheet.words[number.word]);
      taken[number.word] = true;
    }
  }
  if (!drafts.empty()) take_words(sheet, taken);
  return drafts;
}

}  // namespace octavo::parsing
