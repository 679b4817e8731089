// A glyph's box, measured along and across its line whichever way that runs.
#pragma once

#include <string_view>
#include <vector>

#include "parse/basics/geometry.h"
#include "parse/content.h"

namespace octavo::parsing {

// No page or glyph that reaches layout is larger, so its arithmetic stays finite.
inline constexpr float max_points = 1e6F;

// How far a glyph's box reaches from its baseline, in ems. Fonts' own figures are too often wrong.
inline constexpr float ascent_em = 0.8F;
inline constexpr float descent_em = 0.2F;

inline bool is_sideways(Flow flow) { return flow == Flow::down || flow == Flow::up; }

// The glyph's extent along its line.
inline float advance(const Glyph& glyph) {
  return is_sideways(glyph.flow) ? height(glyph.box) : width(glyph.box);
}

// Both grow in the direction in which left-to-right text would run.
inline float start_of(const Glyph& glyph) {
  switch (glyph.flow) {
    case Flow::down:
      return glyph.box.y0;
    case Flow::back:
      return -glyph.box.x1;
    case Flow::up:
      return -glyph.box.y1;
    default:
      return glyph.box.x0;
  }
}

inline float end_of(const Glyph& glyph) {
  switch (glyph.flow) {
    case Flow::down:
      return glyph.box.y1;
    case Flow::back:
      return -glyph.box.x0;
    case Flow::up:
      return -glyph.box.y0;
    default:
      return glyph.box.x1;
  }
}

// Sets the sides of the box that run along the line, from the baseline and the size.
inline void fit_to_baseline(Glyph& glyph) {
  if (glyph.flow == Flow::slanted) return;
  const bool top_comes_first = glyph.flow == Flow::across || glyph.flow == Flow::up;
  const float low = glyph.baseline - (top_comes_first ? ascent_em : descent_em) * glyph.size;
  (is_sideways(glyph.flow) ? glyph.box.x0 : glyph.box.y0) = low;
  (is_sideways(glyph.flow) ? glyph.box.x1 : glyph.box.y1) = low + glyph.size;
}

// Narrows the box to one of `count` equal shares along the line.
inline void keep_share(Glyph& glyph, size_t index, size_t count) {
  if (glyph.flow == Flow::back || glyph.flow == Flow::up) index = count - 1 - index;
  const float step = advance(glyph) / static_cast<float>(count);
  float& low = is_sideways(glyph.flow) ? glyph.box.y0 : glyph.box.x0;
  float& high = is_sideways(glyph.flow) ? glyph.box.y1 : glyph.box.x1;
  low += step * static_cast<float>(index);
  high = low + step;
}

// Adds a glyph for each of `letters`, which share the box of `whole` in the order given.
inline void append_letters(std::vector<Glyph>& glyphs, std::u32string_view letters,
                           const Glyph& whole) {
  for (size_t i = 0; i < letters.size(); ++i) {
    Glyph& glyph = glyphs.emplace_back(whole);
    glyph.code = letters[i];
    glyph.space_before &= i == 0;
    keep_share(glyph, i, letters.size());
  }
}

}  // namespace octavo::parsing
