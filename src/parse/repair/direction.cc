// Text that does not run from left to right.
#include <algorithm>
#include <cmath>
#include <span>

#include "parse/basics/characters.h"
#include "parse/basics/geometry.h"
#include "parse/basics/glyph_box.h"
#include "parse/repair/mirrors.h"
#include "parse/repair/text_layer.h"

namespace octavo::parsing {
namespace {

constexpr float min_word_gap_em = 0.15F;
constexpr float min_space_em = 0.03F;  // Where the PDF has a space.
constexpr size_t min_lone_column = 8;  // Shorter ones on a level page are table headings.

bool is_east_asian(const Glyph& glyph) {
  return is_unspaced(glyph.code) ? glyph.code >= 0x2E80
                                 : glyph.code >= 0xAC00 && glyph.code <= 0xD7A3;
}

bool stands_below(const Glyph& glyph, const Glyph& above) {
  const float em = std::max(glyph.size, above.size);
  const float drop = glyph.baseline - above.baseline;
  return glyph.flow == Flow::across && above.flow == Flow::across && drop > 0.3F * em &&
         drop < 1.7F * em && std::abs(middle_x(glyph.box) - middle_x(above.box)) < 0.65F * em;
}

void turn_down(std::span<Glyph> column) {
  const float middle = middle_x(std::ranges::find_if(column, is_east_asian)->box);
  const float size = std::ranges::max(column, {}, &Glyph::size).size;
  const Glyph* above = nullptr;
  for (Glyph& glyph : column) {
    glyph.flow = Flow::down;
    glyph.baseline = middle + (descent_em - 0.5F) * size;
    fit_to_baseline(glyph);
    if (above) glyph.space_before &= glyph.box.y0 - above->box.y1 > 0.4F * size;
    above = &glyph;
  }
}

bool has_right_to_left(std::span<const Glyph> glyphs) {
  return std::ranges::any_of(glyphs, is_right_to_left, &Glyph::code);
}

// The characters of one glyph, such as a ligature, which PDFium has spelled backwards.
void order_cluster(std::span<Glyph> cluster) {
  std::ranges::stable_partition(
      cluster, [](char32_t code) { return is_right_to_left(code) || !is_letter(code); },
      &Glyph::code);
  for (size_t i = cluster.size() - 1; i > 0; --i) {
    if (is_mark(cluster[i - 1].code) && !is_mark(cluster[i].code))
      std::swap(cluster[i - 1], cluster[i]);
  }
}

// Hands each space to whichever of its two neighbours stands further along.
void turn_spaces(std::span<Glyph> line) {
  for (size_t i = 1; i < line.size(); ++i) {
    if (line[i].space_before && start_of(line[i]) < start_of(line[i - 1])) {
      line[i].space_before = false;
      line[i - 1].space_before = true;
    }
  }
}

void order_line(std::span<Glyph> line) {
  turn_spaces(line);
  // A mark of its own sorts by its middle, which lies past the start of the letter that it is on.
  std::vector<std::pair<float, Glyph>> placed;
  for (size_t i = 0; i < line.size(); ++i) {
    const Glyph& glyph = line[i];
    const bool in_cluster = (i > 0 && line[i - 1].box == glyph.box) ||
                            (i + 1 < line.size() && line[i + 1].box == glyph.box);
    placed.emplace_back(
        start_of(glyph) + (is_mark(glyph.code) && !in_cluster ? advance(glyph) / 2 : 0), glyph);
  }
  std::ranges::stable_sort(placed, {}, &std::pair<float, Glyph>::first);
  std::ranges::transform(placed, line.begin(), &std::pair<float, Glyph>::second);
  for (size_t begin = 0, end = 0; begin < line.size(); begin = end) {
    while (end < line.size() && line[end].box == line[begin].box) ++end;
    const auto cluster = line.subspan(begin, end - begin);
    if (cluster.size() > 1 && (has_right_to_left(cluster) || is_mark(cluster[0].code))) {
      order_cluster(cluster);
    }
  }
  float reached = -far_away;
  for (Glyph& glyph : line) {
    const bool mark = is_mark(glyph.code);
    const float gap_em = (start_of(glyph) - reached) / glyph.size;
    glyph.space_before = !mark && gap_em > (glyph.space_before ? min_space_em : min_word_gap_em);
    if (!mark) reached = std::max(reached, end_of(glyph));
  }
}

}  // namespace

void find_vertical_text(std::vector<Glyph>& glyphs) {
  int stacked_minus_level = 0;
  bool any_stacked = false;
  for (size_t i = 1; i < glyphs.size(); ++i) {
    if (!is_east_asian(glyphs[i]) || !is_east_asian(glyphs[i - 1])) continue;
    const bool stacked = stands_below(glyphs[i], glyphs[i - 1]);
    any_stacked |= stacked;
    stacked_minus_level += stacked ? 1 : -(glyphs[i].baseline == glyphs[i - 1].baseline);
  }
  if (!any_stacked) return;
  const size_t min_column = stacked_minus_level > 0 ? 2 : min_lone_column;
  for (size_t begin = 0, end = 0; begin < glyphs.size(); begin = end) {
    for (end = begin + 1; end < glyphs.size() && stands_below(glyphs[end], glyphs[end - 1]);) ++end;
    const std::span column{&glyphs[begin], end - begin};
    if (column.size() >= min_column && std::ranges::any_of(column, is_east_asian))
      turn_down(column);
  }
}

void restore_visual_order(std::vector<Glyph>& glyphs, bool all_from_the_right) {
  if (!all_from_the_right && !has_right_to_left(glyphs)) return;
  std::vector<std::span<Glyph>> mixed_lines;
  for (size_t begin = 0, end = 0; begin < glyphs.size(); begin = end) {
    const Glyph first = glyphs[begin];
    const auto on_line = [&](const Glyph& glyph) {
      return glyph.flow == first.flow && std::abs(glyph.baseline - first.baseline) <
                                             (is_mark(glyph.code) ? 1 : 0.5F) * first.size;
    };
    for (end = begin + 1; end < glyphs.size() && on_line(glyphs[end]);) ++end;
    const std::span line{&glyphs[begin], end - begin};
    const bool mixed = has_right_to_left(line);
    if (mixed || all_from_the_right) order_line(line);
    if (mixed) mixed_lines.push_back(line);
  }
  settle_mirrors(mixed_lines);
}

}  // namespace octavo::parsing
