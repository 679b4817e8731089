// A font's widths tell whether its codes are the letters that they claim to be: in nearly every
// typeface an "i" is narrow and an "m" is wide, by much the same ratio.
#include <unicode/unorm2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "parse/basics/characters.h"
#include "parse/basics/glyph_box.h"
#include "parse/basics/tallies.h"
#include "parse/basics/unicode.h"
#include "parse/repair/symbols.h"
#include "parse/repair/text_layer.h"

namespace octavo::parsing {
namespace {

constexpr char32_t symbol_area = 0xF000;  // Where Windows files the codes of symbol fonts.
constexpr float max_misfit = 1.35F;       // Of one character's width, against the font's others.

// In ems, between Times and Helvetica; 0 where none is listed.
float usual_width(char32_t code) {
  static constexpr std::array<uint8_t, 94> ascii = {
      31, 38, 53, 53, 86, 72, 19, 33, 33, 44, 57, 26, 33, 26, 28, 53, 53, 53, 53,
      53, 53, 53, 53, 53, 53, 28, 28, 57, 57, 57, 50, 97, 69, 67, 69, 72, 64, 58,
      75, 72, 31, 44, 69, 58, 86, 72, 75, 61, 75, 69, 61, 61, 72, 69, 94, 69, 69,
      61, 31, 28, 31, 47, 53, 33, 50, 53, 47, 53, 50, 31, 53, 53, 25, 25, 50, 25,
      81, 53, 53, 53, 53, 33, 44, 28, 53, 50, 72, 50, 50, 47, 41, 23, 41, 56};
  constexpr std::string_view like_latin1 =
      "AAAAAAWCEEEEIIIIDNOOOOO+OUUUUYPnaaaaaamceeeeiiiionooooo+ouuuuypy";
  if (code >= 0xC0 && code <= 0xFF) code = static_cast<unsigned char>(like_latin1[code - 0xC0]);
  return code > ' ' && code <= '~' ? static_cast<float>(ascii[code - '!']) / 100 : 0;
}

// What a page shows of one font.
struct Sample {
  std::array<float, 256> widths{};  // In ems; 0 for a code that is not used.
  int glyphs = 0;
  int lower_case = 0;
  int listed = 0;  // Those that have a usual width, or a meaning in TeX.

  void add(const Glyph& glyph) {
    ++glyphs;
    if (glyph.code >= widths.size()) return;
    lower_case += glyph.code >= 'a' && glyph.code <= 'z';
    listed += glyph.code > ' ' ? usual_width(glyph.code) > 0 : tex_text_character(glyph.code) != 0;
    // The widest, because the letters of a ligature have only their shares of it.
    if (glyph.flow != Flow::slanted) {
      widths[glyph.code] = std::max(widths[glyph.code], advance(glyph) / glyph.size);
    }
  }
};

struct Fit {
  int characters = 0;  // Different ones that could be compared.
  int misfits = 0;
  float scale = 1;  // Of the widths, against the usual ones.
  bool equal_widths = true;
  bool monospace = false;
};

Fit fit_widths(const Sample& sample) {
  std::vector<float> ratios;
  float narrowest = INFINITY;
  float widest = 0;
  bool has_narrow_letter = false;
  bool has_wide_letter = false;
  for (char32_t code = '!'; code < sample.widths.size(); ++code) {
    const float width = sample.widths[code];
    if (!(width > 0) || usual_width(code) == 0) continue;
    ratios.push_back(width / usual_width(code));
    narrowest = std::min(narrowest, width);
    widest = std::max(widest, width);
    if (is_letter(code)) (usual_width(code) < 0.35F ? has_narrow_letter : has_wide_letter) = true;
  }
  if (ratios.empty()) return {};
  Fit fit{.characters = static_cast<int>(ratios.size()), .scale = median(ratios)};
  for (const float ratio : ratios) {
    fit.misfits += ratio > fit.scale * max_misfit || ratio < fit.scale / max_misfit;
  }
  fit.equal_widths = widest < 1.1F * narrowest;
  // Half an em is the Latin of a Chinese or Japanese text font.
  fit.monospace = fit.equal_widths && has_narrow_letter && has_wide_letter && narrowest > 0.52F &&
                  narrowest < 0.7F && fit.characters >= 4;
  return fit;
}

// How to treat the glyphs of one font.
struct Reading {
  SymbolFont symbols = SymbolFont::none;
  bool codes_are_letters = true;
  float size_factor = 1;
};

Reading judge(const Sample& sample, Font& font, FontTraits& traits) {
  Reading reading{.symbols = symbol_font(font.name)};
  if (reading.symbols != SymbolFont::none || traits.invisible) return reading;
  const Fit fit = fit_widths(sample);
  const bool misfit = !fit.equal_widths && fit.misfits * 10 >= fit.characters * 3;
  font.monospace |= fit.monospace;
  if (traits.unmapped) {
    // Among bitmap fonts a code is usually its letter. Elsewhere that takes some evidence.
    const bool enough = traits.type3 || (fit.characters >= 3 && !fit.equal_widths) ||
                        sample.lower_case * 3 > sample.glyphs + 3;
    reading.codes_are_letters = enough && !misfit && sample.listed * 10 >= sample.glyphs * 8;
  } else {
    traits.garbled = misfit && fit.misfits >= 2 && sample.lower_case * 4 < sample.glyphs &&
                     sample.listed * 10 >= sample.glyphs * 8;
  }
  if (traits.type3 && (fit.scale > 1.7F || fit.scale < 0.6F)) reading.size_factor = fit.scale;
  return reading;
}

char32_t meaning(const Glyph& glyph, const Reading& reading, bool unmapped) {
  const char32_t code = glyph.code;
  const bool in_symbol_area = code - symbol_area < 256;
  if (!unmapped && !in_symbol_area) {
    return reading.symbols == SymbolFont::publishers_symbols ? publishers_character(code) : code;
  }
  if (reading.symbols != SymbolFont::none) {
    const char32_t own_code = in_symbol_area ? code - symbol_area : code;
    const float width_em = advance(glyph) / glyph.size;
    if (const char32_t symbol = symbol_character(reading.symbols, own_code, width_em))
      return symbol;
  } else if (unmapped && reading.codes_are_letters) {
    if (const char32_t special = tex_text_character(code)) return special;
    if (U_IS_UNICODE_CHAR(code) && u_isgraph(static_cast<UChar32>(code))) return code;
  }
  return in_symbol_area ? code : replacement_character;
}

// Forms that differ from the usual characters only in looks, and that no search would find.
bool is_presentation_form(char32_t code) {
  return (code >= 0x2F00 && code <= 0x2FD5) || (code >= 0xFB00 && code <= 0xFDFB) ||
         (code >= 0xFE80 && code <= 0xFEFC);
}

// In the order in which the characters stand.
std::u32string plain_form(char32_t code) {
  std::array<char16_t, 32> units{};
  UErrorCode status = U_ZERO_ERROR;
  const int32_t length = unorm2_normalize(unorm2_getNFKCInstance(&status),
                                          std::array{static_cast<char16_t>(code)}.data(), 1,
                                          units.data(), units.size(), &status);
  if (U_FAILURE(status)) return {code};
  std::u32string plain = to_utf32({units.data(), static_cast<size_t>(length)});
  std::erase(plain, U' ');
  if (is_right_to_left(code) && !is_mark(plain.back())) std::ranges::reverse(plain);
  return plain;
}

void expand_presentation_forms(std::vector<Glyph>& glyphs) {
  if (std::ranges::none_of(glyphs, is_presentation_form, &Glyph::code)) return;
  std::vector<Glyph> expanded;
  for (const Glyph& glyph : glyphs) {
    if (is_presentation_form(glyph.code)) {
      append_letters(expanded, plain_form(glyph.code), glyph);
    } else {
      expanded.push_back(glyph);
    }
  }
  glyphs = std::move(expanded);
}

// The letters of a ligature come with one box, in which they would pass for overprinting.
void share_out(std::span<Glyph> cluster) {
  const Glyph first = cluster.front();
  const bool repeats = std::ranges::count(cluster, first.code, &Glyph::code) == std::ssize(cluster);
  const bool fits_twice = is_one_of(first.code, U"flt") && advance(first) > 0.45F * first.size;
  if (repeats && !fits_twice) return;
  // PDFium spells Arabic ligatures backwards, as they stand, unless the PDF named them by their
  // presentation forms. Few letters can end a ligature, which tells the two cases apart.
  constexpr std::u32string_view last_letters = U"اأإآمجحخيىرزنه";
  if (is_one_of(cluster.back().code, last_letters) &&
      (!is_one_of(first.code, last_letters) || (first.code == U'ا' && cluster.size() == 4)) &&
      std::ranges::none_of(cluster, is_mark, &Glyph::code)) {
    std::ranges::reverse(cluster);
  }
  const size_t letters = cluster.size() - std::ranges::count_if(cluster, is_mark, &Glyph::code);
  size_t seen = 0;
  for (Glyph& glyph : cluster) {
    seen += !is_mark(glyph.code);
    if (seen > 0) keep_share(glyph, seen - 1, letters);
  }
}

void share_out_ligatures(std::span<Glyph> glyphs) {
  for (size_t begin = 0, end = 0; begin < glyphs.size(); begin = end) {
    for (end = begin + 1; end < glyphs.size() && glyphs[end].box == glyphs[begin].box;) ++end;
    if (end - begin > 1) share_out(glyphs.subspan(begin, end - begin));
  }
}

}  // namespace

void decode(TextLayer& layer) {
  share_out_ligatures(layer.glyphs);
  std::vector<Sample> samples(layer.fonts.size());
  for (const Glyph& glyph : layer.glyphs) samples[glyph.font].add(glyph);
  std::vector<Reading> readings;
  readings.reserve(samples.size());
  for (size_t font = 0; font < samples.size(); ++font) {
    readings.push_back(judge(samples[font], layer.fonts[font], layer.traits[font]));
  }
  for (Glyph& glyph : layer.glyphs) {
    const Reading& reading = readings[glyph.font];
    glyph.code = meaning(glyph, reading, layer.traits[glyph.font].unmapped);
    const float size = glyph.size * reading.size_factor;
    if (size == glyph.size || !(size > 0 && size < max_points)) continue;
    glyph.size = size;
    fit_to_baseline(glyph);
  }
  expand_presentation_forms(layer.glyphs);
}

}  // namespace octavo::parsing
