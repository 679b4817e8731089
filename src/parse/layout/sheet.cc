#include "parse/layout/sheet.h"

#include <array>
#include <functional>
#include <string_view>

#include "parse/basics/characters.h"
#include "parse/basics/glyph_box.h"
#include "parse/basics/strings.h"
#include "parse/basics/tallies.h"

namespace octavo::parsing {
namespace {

constexpr float max_letter_gap_em = 0.25F;
constexpr float max_letter_overlap_em = 0.3F;  // Measured back from the previous glyph's start.
constexpr float max_baseline_step_em = 0.12F;
constexpr float default_body_size = 10;
constexpr int max_dots_tried = 8;

// Nearly all in a monospace font, yet with few of the signs that programs are full of.
bool is_typewritten(const PageContent& content) {
  size_t monospace = 0;
  size_t signs = 0;
  for (const Glyph& glyph : content.glyphs) {
    if (!content.fonts[glyph.font].monospace) continue;
    ++monospace;
    signs += is_one_of(glyph.code, U"{}[]()<>=_#$\\/|\"");
  }
  return monospace * 10 > content.glyphs.size() * 8 && signs * 40 < monospace;
}

Typeface describe(const Font& font, bool typewritten) {
  const std::string name = ascii_lower(font.name);
  const bool hangs = contains_any(name, {"cmex", "mtex", "txex", "pxex", "mathextension"});
  const bool script = contains_any(
      name, {"cmsy", "cmbsy", "eusm", "rsfs", "mtsy", "mt2sy", "txsy", "pxsy", "mathsymbols"});
  const bool blackboard = contains_any(name, {"msbm", "bbold", "dsrom"});
  const bool math =
      hangs || script || blackboard ||
      contains_any(name, {"cmmi", "msam", "eufm", "math", "mtmi", "mt2mi", "txmi", "pxmi"});
  return {.id = static_cast<uint32_t>(std::hash<std::string>{}(font.name)),
          .bold = font.bold && !math,
          .italic = font.italic && !math,
          .monospace = font.monospace && !math && !typewritten,
          .math = math,
          .hangs = hangs,
          .alphabet = script       ? "mathcal"
                      : blackboard ? "mathbb"
                                   : ""};
}

float turned_baseline(const Sheet& sheet, float baseline) {
  const bool mirrored = sheet.flow == Flow::down || sheet.flow == Flow::back;
  return mirrored ? sheet.height - baseline : baseline;
}

bool continues(const Word& word, float previous_x0, const Word& letter) {
  const float em = std::max(word.size, letter.size);
  return letter.box.x0 - word.box.x1 <= max_letter_gap_em * em &&
         previous_x0 - letter.box.x0 <= max_letter_overlap_em * em &&
         std::abs(letter.baseline - word.baseline) <= max_baseline_step_em * em &&
         within(word.size, letter.size, 0.45F);
}

void find_words(Sheet& sheet) {
  const std::vector<Glyph>& glyphs = sheet.content->glyphs;
  float previous_x0 = 0;
  for (uint32_t index = 0; index < glyphs.size(); ++index) {
    const Glyph& glyph = glyphs[index];
    if (glyph.flow != sheet.flow) continue;
    const Word letter{sheet.from_page(glyph.box), turned_baseline(sheet, glyph.baseline),
                      glyph.size, index, index + 1};
    Word* word =
        !sheet.words.empty() && sheet.words.back().end == index ? &sheet.words.back() : nullptr;
    if (word && is_mark(glyph.code)) {
      ++word->end;
      continue;
    }
    if (word && !glyph.space_before && continues(*word, previous_x0, letter)) {
      word->box = unite(word->box, letter.box);
      word->size = std::max(word->size, letter.size);
      ++word->end;
    } else {
      sheet.words.push_back(letter);
    }
    previous_x0 = letter.box.x0;
  }
  Mode<float> sizes;
  for (Word& word : sheet.words) {
    word.size = rounded_size(word.size);
    sizes.add(word.size, word.length());
  }
  sheet.body_size = sizes.value_or(default_body_size);
}

template <class Drawn>
std::vector<Drawn> turned(const Sheet& sheet, std::vector<Drawn> things) {
  for (Drawn& thing : things) thing.box = sheet.from_page(thing.box);
  return things;
}

Sheet make_sheet(const PageContent& content, Flow flow) {
  const bool sideways = is_sideways(flow);
  Sheet sheet{.content = &content,
              .flow = flow,
              .width = sideways ? content.page.height : content.page.width,
              .height = sideways ? content.page.width : content.page.height};
  sheet.rules = turned(sheet, content.rules);
  sheet.shapes = turned(sheet, content.shapes);
  sheet.links = turned(sheet, content.links);
  std::ranges::stable_sort(sheet.links, {}, [](const Link& link) { return link.box.y0; });
  const bool typewritten = is_typewritten(content);
  for (const Font& font : content.fonts) sheet.typefaces.push_back(describe(font, typewritten));
  find_words(sheet);
  for (const Shape& shape : sheet.shapes) {
    const float side = width(shape.box);
    if (side > 0.15F * sheet.body_size && side < 0.7F * sheet.body_size &&
        within(side, height(shape.box), 0.2F)) {
      sheet.dots.push_back(shape.box);
    }
  }
  for (const Rule& rule : sheet.rules) {
    if (width(rule.box) > height(rule.box)) sheet.bars.push_back(rule.box);
  }
  std::ranges::stable_sort(sheet.bars, {}, &Box::y0);
  std::ranges::stable_sort(sheet.dots, {}, &Box::y0);
  return sheet;
}

}  // namespace

Box Sheet::from_page(const Box& box) const {
  switch (flow) {
    case Flow::down:
      return {box.y0, height - box.x1, box.y1, height - box.x0};
    case Flow::back:
      return {width - box.x1, height - box.y1, width - box.x0, height - box.y0};
    case Flow::up:
      return {width - box.y1, box.x0, width - box.y0, box.x1};
    default:
      return box;
  }
}

Box Sheet::to_page(const Box& box) const {
  switch (flow) {
    case Flow::down:
      return {height - box.y1, box.x0, height - box.y0, box.x1};
    case Flow::up:
      return {box.y0, width - box.x1, box.y1, width - box.x0};
    default:
      return from_page(box);  // No turn and a half turn undo themselves.
  }
}

bool Sheet::has_dot_before(const Box& box, float baseline, float em, bool right_to_left) const {
  auto dot = std::ranges::lower_bound(dots, baseline - 0.8F * em, {}, &Box::y0);
  for (int tried = 0; dot != dots.end() && tried < max_dots_tried; ++dot, ++tried) {
    if (middle_y(*dot) > baseline) break;
    const float gap = right_to_left ? dot->x0 - box.x1 : box.x0 - dot->x1;
    if (gap > 0.2F * em && gap < 2 * em) return true;
  }
  return false;
}

std::vector<Sheet> make_sheets(const PageContent& content) {
  std::array<size_t, static_cast<size_t>(Flow::slanted) + 1> counts{};
  for (const Glyph& glyph : content.glyphs) ++counts[static_cast<size_t>(glyph.flow)];
  const auto count = [&counts](Flow flow) { return counts[static_cast<size_t>(flow)]; };
  std::array flows{Flow::across, Flow::down, Flow::up, Flow::back};
  std::ranges::stable_sort(flows, std::greater{}, count);
  std::vector<Sheet> sheets;
  for (const Flow flow : flows) {
    if (sheets.empty() || count(flow) > 0) sheets.push_back(make_sheet(content, flow));
  }
  return sheets;
}

void flag_words(const Sheet& sheet, std::span<const Word> words, std::vector<bool>& flags) {
  std::fill_n(flags.begin() + (words.data() - sheet.words.data()), words.size(), true);
}

std::vector<Word> take_words(Sheet& sheet, const std::vector<bool>& taken) {
  std::vector<Word> words;
  size_t kept = 0;
  for (size_t index = 0; index < sheet.words.size(); ++index) {
    if (taken[index]) {
      words.push_back(sheet.words[index]);
    } else {
      sheet.words[kept++] = sheet.words[index];
    }
  }
  sheet.words.resize(kept);
  return words;
}

std::string spell_word(const Sheet& sheet, const Word& word) {
  std::string text;
  for (const Glyph& glyph : sheet.glyphs(word)) append_utf8(text, glyph.code);
  return text;
}

Box bounds(std::span<const Word> words) {
  Box box = no_box;
  for (const Word& word : words) box = unite(box, word.box);
  return box;
}

}  // namespace octavo::parsing
