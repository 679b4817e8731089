#include "parse/ocr/merge.h"

#include <algorithm>
#include <span>
#include <utility>

#include "parse/basics/characters.h"
#include "parse/basics/coverage.h"
#include "parse/basics/glyph_box.h"
#include "parse/basics/tallies.h"
#include "parse/basics/unicode.h"

namespace octavo::parsing {
namespace {

using ocr::Line;
using ocr::Word;

constexpr float size_noise = 0.17F;  // Tesseract's sizes for lines of one size differ this much.
constexpr float min_mending_confidence = 70;

float characters_in(const Line& line) {
  size_t count = 0;
  for (const Word& word : line.words) count += word.text.size();
  return static_cast<float>(count);
}

// Tesseract measures by the height of an x, which Chinese and Japanese lack: they fill their em.
float size_of(const Line& line) {
  std::vector<float> sides;
  for (const Word& word : line.words) {
    if (is_unspaced(word.text[0]) && is_letter(word.text[0]))
      sides.push_back(line.upright ? width(word.box) : height(word.box));
  }
  if (sides.empty()) return line.size;
  return std::max(1.0F, std::round(1.08F * median(std::move(sides))));
}

// Layout tells blocks apart by size, so sizes that differ only by chance are made one.
std::vector<float> steady_sizes(const std::vector<Line>& lines) {
  std::vector<float> measured(lines.size());
  std::ranges::transform(lines, measured.begin(), size_of);
  std::vector<float> sizes(lines.size());
  while (std::ranges::find(sizes, 0) != sizes.end()) {
    Mode<float> commonest;
    for (size_t i = 0; i < lines.size(); ++i) {
      if (sizes[i] == 0) commonest.add(measured[i], static_cast<int>(characters_in(lines[i])));
    }
    const float size = commonest.value_or(1);
    for (size_t i = 0; i < lines.size(); ++i) {
      if (sizes[i] == 0 && within(measured[i], size, size_noise)) sizes[i] = size;
    }
  }
  return sizes;
}

// Words with no space between them become one, since their boxes are the least exact.
std::vector<Word> joined_words(const Line& line) {
  std::vector<Word> words;
  for (const Word& word : line.words) {
    if (words.empty() || word.space_before) {
      words.push_back(word);
    } else {
      words.back().text += word.text;
      words.back().box = unite(words.back().box, word.box);
    }
  }
  return words;
}

void add_line(const Line& line, float size, const View& view, uint16_t font,
              std::vector<Glyph>& glyphs) {
  std::vector<Word> words = joined_words(line);
  Glyph style{.size = size / view.scale, .font = font, .space_before = true};
  int turns = view.turns;
  Box baseline{0, line.baseline, 0, line.baseline};
  if (line.upright) {
    const bool upwards = words.front().box.y0 > words.back().box.y0;
    turns += upwards ? 3 : 1;
    const float x = middle_x(words.front().box) + (upwards ? 0.3F : -0.3F) * size;
    baseline = {x, 0, x, 0};
  } else {
    std::ranges::stable_sort(words, {}, [](const Word& word) { return word.box.x0; });
  }
  style.flow = static_cast<Flow>(turns % 4);
  baseline = view.to_page(baseline);
  style.baseline = is_sideways(style.flow) ? baseline.x0 : baseline.y0;
  for (const Word& word : words) {
    style.box = view.to_page(word.box);
    fit_to_baseline(style);
    append_letters(glyphs, in_visual_order(word.text), style);
  }
}

Coverage coverage_of(const ocr::Reading& reading, const View& view, const Page& page) {
  Coverage coverage{page};
  for (const Line& line : reading.lines) {
    for (const Word& word : line.words) coverage.add(view.to_page(grow(word.box, line.size / 4)));
  }
  return coverage;
}

std::u32string sure_text_in(const Box& box, const ocr::Reading& reading, const View& view) {
  std::u32string text;
  for (const Line& line : reading.lines) {
    for (const Word& word : line.words) {
      if (!holds_middle(box, view.to_page(word.box))) continue;
      if (word.confidence < min_mending_confidence) return {};
      text += word.text;
    }
  }
  return text;
}

// Whether `text` is about as long, and keeps the letters that were known already in their order.
bool agrees(std::u32string_view text, std::span<const Glyph> word) {
  if (text.size() * 2 < word.size()) return false;
  for (const Glyph& glyph : word) {
    if (!is_lower(glyph.code)) continue;
    const size_t found = text.find(glyph.code);
    if (found == text.npos) return false;
    text.remove_prefix(found + 1);
  }
  return true;
}

}  // namespace

void add_words(const ocr::Reading& reading, const View& view, const std::vector<bool>& doubtful,
               PageContent& content) {
  const Coverage covered = coverage_of(reading, view, content.page);
  std::vector<Glyph> glyphs;
  for (size_t i = 0; i < content.glyphs.size(); ++i) {
    const Glyph& glyph = content.glyphs[i];
    if (!doubtful[i] || !covered.holds_middle_of(glyph.box)) glyphs.push_back(glyph);
  }
  const auto font = static_cast<uint16_t>(content.fonts.size());
  content.fonts.push_back({.name = std::string{ocr_font_name}});
  const std::vector<float> sizes = steady_sizes(reading.lines);
  for (size_t i = 0; i < sizes.size(); ++i)
    add_line(reading.lines[i], sizes[i], view, font, glyphs);
  content.glyphs = std::move(glyphs);
}

bool mend_words(const ocr::Reading& reading, const View& view, const std::vector<bool>& doubtful,
                PageContent& content) {
  const std::vector<Glyph> old = std::exchange(content.glyphs, {});
  bool mended = false;
  for (size_t begin = 0, end = 0; begin < old.size(); begin = end) {
    Glyph whole = old[begin];
    for (end = begin + 1; end < old.size() && !old[end].space_before; ++end) {
      whole.box = unite(whole.box, old[end].box);
    }
    const std::span word{&old[begin], end - begin};
    const std::u32string text = doubtful[begin] ? sure_text_in(whole.box, reading, view) : U"";
    if (agrees(text, word)) {
      fit_to_baseline(whole);
      append_letters(content.glyphs, in_visual_order(text), whole);
      mended = true;
    } else {
      content.glyphs.insert(content.glyphs.end(), word.begin(), word.end());
    }
  }
  return mended;
}

void replace_pictures_of_text(const ocr::Reading& reading, const View& view,
                              const std::vector<Box>& lines, PageContent& content) {
  const Coverage covered = coverage_of(reading, view, content.page);
  Coverage scanned{content.page};
  std::erase_if(content.shapes, [&](const Shape& shape) {
    if (shape.kind == Shape::Kind::rectangle) return false;
    if (shape.kind == Shape::Kind::path) return covered.holds_middle_of(shape.box);
    const bool has_words = std::ranges::any_of(reading.lines, [&](const Line& line) {
      return holds_middle(shape.box, view.to_page(line.words.front().box));
    });
    if (has_words) scanned.add(shape.box);
    return has_words;
  });
  // The bars and stems of letters that were drawn as outlines.
  std::erase_if(content.rules, [&](const Rule& rule) {
    return longer_side(rule.box) < 30 && covered.holds_middle_of(rule.box);
  });
  for (const Box& line : lines) {
    const Box box = view.to_page(line);
    if (scanned.holds_middle_of(box)) content.rules.push_back({box});
  }
  for (const Box& picture : reading.pictures) {
    const Box box = view.to_page(picture);
    if (scanned.holds_middle_of(box)) content.shapes.push_back({box, Shape::Kind::image});
  }
}

}  // namespace octavo::parsing
