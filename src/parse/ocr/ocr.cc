#include "parse/ocr/ocr.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "parse/basics/characters.h"
#include "parse/basics/geometry.h"
#include "parse/ocr/ink.h"
#include "parse/ocr/language.h"
#include "parse/ocr/merge.h"
#include "parse/ocr/tesseract.h"

namespace octavo::parsing {
namespace {

using Need = OcrPlan::Need;

// In pixels per point.
constexpr float min_scale = 200.0F / 72;
constexpr float max_scale = 300.0F / 72;
constexpr float preview_scale = 100.0F / 72;

constexpr float usual_side_pixels =
    3600;  // A larger page is read at less, unless its scan is finer.
constexpr float max_side_pixels = 30'000;  // Tesseract's coordinates have 16 bits.
constexpr float good_confidence = 78;      // Below it, another orientation or script is tried.
constexpr float poor_confidence = 60;
constexpr float good_ppocr_confidence = 90;  // It is surer than Tesseract, also of nonsense.

struct Attempt {
  View view;
  std::string languages;
  Raster raster;
  std::vector<Box> lines;  // Drawn ones, which are painted out of the raster.
  ocr::Reading reading;
  float confidence = 0;  // The mean over its characters.
  float sure_characters = 0;
};

ocr::Reading read_with_tesseract(const Raster& raster, float scale, const std::string& languages,
                                 bool scattered) {
  using tesseract::Spread;
  if (!scattered) {
    ocr::Reading reading = tesseract::read(raster, scale, languages, Spread::page);
    if (!reading.lines.empty()) return reading;  // Else a word or two may have passed for specks.
  }
  return tesseract::read(raster, scale, languages, Spread::scattered);
}

class PageReader {
 public:
  PageReader(const OcrJob& job, const PageContent& content, std::vector<Warning>& warnings)
      : job_(job), content_(content), warnings_(warnings) {}

  // Nothing when there is no print to read.
  std::optional<Attempt> read() {
    View view = choose_view();
    if (job_.plan.need == Need::words) {
      view.turns = turns_of_doubtful_text();
      return attempt(view, first_language());
    }
    const View preview{view.box, std::min(preview_scale, view.scale / 2)};
    const Raster raster = render(preview);
    if (!looks_like_print(measure_ink(raster, preview_scale))) return {};
    const Lie lie = find_lie(raster);
    view.turns = lie.turns;
    view.skew = lie.skew;
    Attempt best = attempt(view, first_language());
    if (job_.ppocr) {
      if (best.confidence < good_ppocr_confidence) try_upside_down(best);
      return best;
    }
    if (best.confidence < good_confidence) try_otherwise(best);
    if (job_.languages == "auto" && best.languages == default_language) try_accents(best);
    return best;
  }

 private:
  std::string first_language() const {
    return std::string{job_.languages == "auto" ? default_language : job_.languages};
  }

  View choose_view() const {
    Box box = box_of(content_.page);
    if (job_.plan.need != Need::page) {
      box = no_box;
      for (const Box& region : job_.plan.regions) box = unite(box, grow(region, 10));
    }
    const float side = longer_side(box);
    const float wanted = job_.scan_scale > 0 && job_.plan.need != Need::words
                             ? std::clamp(job_.scan_scale, min_scale, max_scale)
                             : max_scale;
    const float affordable =
        std::max(usual_side_pixels / side, std::min(job_.scan_scale, min_scale));
    return {box, std::min({wanted, affordable, max_side_pixels / side})};
  }

  int turns_of_doubtful_text() const {
    const auto first = std::ranges::find(job_.plan.doubtful, true) - job_.plan.doubtful.begin();
    return static_cast<int>(content_.glyphs[first].flow) % 4;
  }

  bool looks_like_print(const Ink& ink) const {
    if (job_.plan.need == Need::page) return ink.page_share > 0;
    return ink.strokes > 2500 && ink.stroke_share > 0.6F && ink.page_share < 0.25F;
  }

  // With all that is known already painted out.
  Raster render(const View& view) const {
    Raster raster = job_.render(view);
    for (size_t i = 0; i < content_.glyphs.size(); ++i) {
      const Glyph& glyph = content_.glyphs[i];
      if (job_.plan.doubtful[i] || glyph.flow == Flow::slanted) continue;
      raster.erase(view.to_pixels(grow(glyph.box, 0.04F * glyph.size)));
    }
    if (job_.plan.need != Need::page) {
      std::vector<Box> regions = job_.plan.regions;
      for (Box& region : regions) region = view.to_pixels(region);
      raster.keep_only(regions);
    }
    return raster;
  }

  Attempt attempt(const View& view, const std::string& languages) const {
    Attempt result{view, languages, render(view)};
    const bool scattered = job_.plan.need == Need::words;
    if (!scattered) result.lines = find_lines(result.raster, view.scale);
    for (const Box& line : result.lines) result.raster.erase(grow(line, 2));
    result.reading = job_.ppocr
                         ? job_.ppocr(result.raster, view.scale)
                         : read_with_tesseract(result.raster, view.scale, languages, scattered);
    float characters = 0;
    for (const ocr::Line& line : result.reading.lines) {
      for (const ocr::Word& word : line.words) {
        const auto length = static_cast<float>(word.text.size());
        characters += length;
        result.confidence += length * word.confidence;
        if (word.confidence >= good_confidence) result.sure_characters += length;
      }
    }
    if (characters > 0) result.confidence /= characters;
    return result;
  }

  void try_upside_down(Attempt& best) const {
    View view = best.view;
    view.turns = (view.turns + 2) % 4;
    Attempt other = attempt(view, best.languages);
    if (other.confidence > best.confidence && other.sure_characters > best.sure_characters) {
      best = std::move(other);
    }
  }

  void try_otherwise(Attempt& best) {
    View view = best.view;
    std::string languages = first_language();
    const auto found = tesseract::detect_orientation(best.raster, view.scale);
    view.turns = (view.turns + (found ? found->turns : 2)) % 4;
    if (found && job_.languages == "auto")
      languages = installed_or_first(language_of_script(found->script));
    if (view.turns == best.view.turns && languages == first_language()) return;
    Attempt other = attempt(view, languages);
    if (other.confidence > best.confidence && other.sure_characters > 0) best = std::move(other);
  }

  void try_accents(Attempt& best) {
    const std::string language = installed_or_first(language_of_words(best.reading));
    if (language == best.languages) return;
    Attempt other = attempt(best.view, language);
    if (other.confidence > best.confidence) best = std::move(other);
  }

  std::string installed_or_first(std::string_view wanted) {
    try {
      std::string language{wanted};
      tesseract::require(language);
      return language;
    } catch (const Error& error) {
      warnings_.push_back({content_.page.number, "ocr_unavailable",
                           concat("the page seems to be in another language, but ", error.what())});
      return first_language();
    }
  }

  const OcrJob& job_;
  const PageContent& content_;
  std::vector<Warning>& warnings_;
};

// Text that the PDF does give is not worth diluting with guesses. So on a page with text of its
// own, a picture must read like print: a diagram's arrows and icons come back as unsure words.
bool is_worth_adding(const Attempt& attempt, const PageContent& content) {
  constexpr float min_characters = 100;
  constexpr float min_sure_share = 0.85F;
  if (attempt.sure_characters < min_characters) return false;
  if (content.glyphs.size() <= few_glyphs) {
    const bool is_scan = area(attempt.view.box) > 0.8F * content.page.width * content.page.height;
    return attempt.confidence >= (is_scan ? poor_confidence : good_confidence);
  }
  float words = 0;
  float sure = 0;
  for (const ocr::Line& line : attempt.reading.lines) {
    for (const ocr::Word& word : line.words) {
      ++words;
      if (word.confidence >= good_confidence) ++sure;
    }
  }
  return sure >= min_sure_share * words;
}

// Tesseract reads a bullet as whichever letter is roundest.
void mark_bullets(Attempt& attempt) {
  for (ocr::Line& line : attempt.reading.lines) {
    ocr::Word& first = line.words.front();
    if (line.words.size() > 1 && first.text.size() <= 2 && height(first.box) > line.size / 6 &&
        within(width(first.box), height(first.box), 0.25F) && attempt.raster.is_solid(first.box)) {
      first.text = std::u32string{U'•'};
    }
  }
}

// Pictures and specks come back as short words of low confidence.
void drop_noise(ocr::Reading& reading) {
  for (ocr::Line& line : reading.lines) {
    const std::u32string& first = line.words.front().text;
    if (first.size() == 1 && is_one_of(first[0], U".,'`‘|_")) line.words.erase(line.words.begin());
  }
  std::erase_if(reading.lines, [](const ocr::Line& line) {
    float best = 0;
    size_t characters = 0;
    for (const ocr::Word& word : line.words) {
      best = std::max(best, word.confidence);
      characters += word.text.size();
    }
    const auto is_stroke = [](const ocr::Word& word) { return word.text == U"|"; };
    return std::ranges::all_of(line.words, is_stroke) ||
           best < (characters <= 3 ? poor_confidence : 35);
  });
}

}  // namespace

std::optional<View> run_ocr(const OcrJob& job, PageContent& content,
                            std::vector<Warning>& warnings) {
  std::optional<Attempt> best = PageReader{job, content, warnings}.read();
  if (!best) return {};
  if (job.plan.need == Need::images && !is_worth_adding(*best, content)) return {};
  mark_bullets(*best);
  drop_noise(best->reading);
  if (best->reading.lines.empty()) return {};
  if (job.plan.need == Need::words) {
    if (!mend_words(best->reading, best->view, job.plan.doubtful, content)) return {};
  } else {
    replace_pictures_of_text(best->reading, best->view, best->lines, content);
    add_words(best->reading, best->view, job.plan.doubtful, content);
  }
  content.page.text_source = TextSource::ocr;
  if (job.plan.need == Need::page &&
      best->confidence < (job.ppocr ? good_confidence : poor_confidence)) {
    warnings.push_back({content.page.number, "ocr_unsure",
                        concat("OCR is unsure of this page; ",
                               job.ppocr ? "choose a model for its script with --ocr-rec-model"
                                         : "name its language with --ocr-lang")});
  }
  return best->view;
}

}  // namespace octavo::parsing
