#include "parse/layout/spaces.h"

#include "parse/basics/characters.h"
#include "parse/basics/geometry.h"
#include "parse/basics/glyph_box.h"

namespace octavo::parsing {
namespace {

constexpr float min_word_gap_em = 0.13F;  // Beyond the gaps between the letters around it.
constexpr float min_mixed_gap_em = 0.2F;  // Between two fonts or sizes, where slants leave gaps.
constexpr float touching_em = 0.015F;
constexpr float max_tracking_em = 0.44F;
constexpr size_t min_tracked_letters = 4;

// In ems along the line; far away for glyphs that are not on one line.
float gap_between(const Glyph& before, const Glyph& glyph) {
  const float em = std::max(before.size, glyph.size);
  if (before.flow != glyph.flow || std::abs(before.baseline - glyph.baseline) > 0.6F * em) {
    return far_away;
  }
  return glyph.flow == Flow::slanted ? far_away : (start_of(glyph) - end_of(before)) / em;
}

// `letters` each have a space before them. If they are a spaced-out title, only wide gaps stay.
void close_up(std::span<Glyph> letters, std::span<const float> gaps) {
  if (letters.size() < min_tracked_letters) return;
  const auto [tracking, widest] = std::ranges::minmax(gaps.subspan(1));
  const auto is_tight = [&](float gap) { return gap < tracking + 0.16F; };
  const size_t tight = std::ranges::count_if(gaps.subspan(1), is_tight);
  const size_t capitals = std::ranges::count_if(letters, is_upper, &Glyph::code);
  const bool alphabet =
      letters[1].code == letters[0].code + 1 && letters[2].code == letters[1].code + 1;
  const bool narrow = tracking < 0.2F || !is_tight(widest) || (capitals > 5 && tight > 5);
  if (!narrow || alphabet || tight * 2 < letters.size()) return;
  for (size_t index = 1; index < letters.size(); ++index) {
    letters[index].space_before = !is_tight(gaps[index]);
  }
}

void close_up_tracked_words(std::span<Glyph> glyphs, std::span<const float> gaps) {
  const auto stands_alone = [&](size_t at) {
    return is_letter(glyphs[at].code) && !is_unspaced(glyphs[at].code) &&
           (at == 0 || glyphs[at].space_before) && glyphs[at].code < 0x590 &&
           (at + 1 == glyphs.size() || glyphs[at + 1].space_before);
  };
  for (size_t begin = 0, end = 0; begin < glyphs.size(); begin = std::max(end, begin + 1)) {
    for (end = begin; end < glyphs.size() && stands_alone(end); ++end) {
      const bool apart = gaps[end] > 3 * max_tracking_em || gaps[end] < -1;
      if (end > begin && (apart || glyphs[end].font != glyphs[begin].font)) break;
    }
    close_up(glyphs.subspan(begin, end - begin), gaps.subspan(begin, end - begin));
  }
}

// Where each letter is placed by itself, PDFium may report spaces in a row that have no width.
void close_up_touching_letters(std::span<Glyph> glyphs, std::span<const float> gaps) {
  const auto is_false_space = [&](size_t at) {
    return glyphs[at].space_before && std::abs(gaps[at]) < touching_em &&
           glyphs[at].font == glyphs[at - 1].font && is_lower(glyphs[at].code);
  };
  for (size_t begin = 1, end = 1; begin < glyphs.size(); begin = end + 1) {
    for (end = begin; end < glyphs.size() && is_false_space(end);) ++end;
    if (end - begin < 2) continue;
    for (Glyph& glyph : glyphs.subspan(begin, end - begin)) glyph.space_before = false;
  }
}

}  // namespace

void settle_spaces(std::span<Glyph> glyphs) {
  std::vector<float> gaps(glyphs.size() + 1, far_away);
  for (size_t at = 1; at < glyphs.size(); ++at) gaps[at] = gap_between(glyphs[at - 1], glyphs[at]);
  for (size_t at = 1; at < glyphs.size(); ++at) {
    Glyph& glyph = glyphs[at];
    const Glyph& before = glyphs[at - 1];
    if (gaps[at] == far_away || gaps[at] < -1 || is_mark(glyph.code) || is_mark(before.code))
      continue;
    const bool script = !within(before.size, glyph.size, 0.15F) &&
                        std::abs(before.baseline - glyph.baseline) > 0.1F * glyph.size;
    if (script) {
      glyph.space_before = gaps[at] > min_mixed_gap_em;
    } else if (gaps[at] > min_word_gap_em && !is_unspaced(glyph.code) &&
               !is_unspaced(before.code)) {
      const float tracking = std::clamp(std::min(gaps[at - 1], gaps[at + 1]), 0.0F, 1.0F);
      const bool plain = before.font == glyph.font && is_letter(glyph.code);
      glyph.space_before |= gaps[at] - tracking > (plain ? min_word_gap_em : min_mixed_gap_em);
    }
  }
  close_up_touching_letters(glyphs, gaps);
  close_up_tracked_words(glyphs, gaps);
}

}  // namespace octavo::parsing
