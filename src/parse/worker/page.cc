#include "parse/worker/page.h"

#include "base/error.h"
#include "base/trace.h"
#include "parse/basics/characters.h"
#include "parse/basics/geometry.h"
#include "parse/basics/glyph_box.h"
#include "parse/basics/tallies.h"
#include "parse/basics/unicode.h"
#include "parse/ocr/ocr.h"
#include "parse/worker/annotations.h"
#include "parse/worker/drawing.h"
#include "parse/worker/pngs.h"
#include "parse/worker/rendering.h"
#include "parse/worker/text.h"
#include "parse/worker/unseen.h"

namespace octavo::parsing {
namespace {

using Need = OcrPlan::Need;

// The detector's publisher renders PDFs at 144 dpi. A poster would only be shrunk again.
constexpr float detection_scale = 2;
constexpr float max_detection_pixels = 2000;

// The quarter turns that make most of the text level. Vertical CJK stands upright as it is.
int turns_of_text(std::span<const Glyph> glyphs) {
  Majority<Flow> flow;
  for (const Glyph& glyph : glyphs) flow.add(is_unspaced(glyph.code) ? Flow::across : glyph.flow);
  return static_cast<int>(flow.value()) % 4;
}

class PageReader {
 public:
  PageReader(PdfFile& file, int number, const OpenFile& options, const ReadText& ppocr)
      : file_(file), options_(options), ppocr_(ppocr), page_(file.load_page(number)) {
    if (!page_) throw Error{Code::damaged, "it is missing or damaged"};
    content_.page = {number, FPDF_GetPageWidthF(page_.get()), FPDF_GetPageHeightF(page_.get())};
    if (!(std::max(content_.page.width, content_.page.height) < max_points)) {
      throw Error{Code::damaged, "its size is absurd"};
    }
  }

  PageReading read_content() {
    const Setting whole{shown_from_pdf(page_.get()), box_of(content_.page)};
    auto objects = list_objects(page_.get(), whole, options_.limits.max_nesting);
    const DrawingFacts drawing = read_drawing(objects, content_);
    OcrPlan plan{.need = objects.empty() ? Need::none : Need::page};
    if (options_.ocr != Ocr::always) {
      clip_unseen_text(page_.get(), objects, content_, options_.limits);
      plan = plan_ocr(content_, read_layer(objects), drawing.outlines);
    }
    const bool recognised = options_.ocr != Ocr::never && plan.need != Need::none &&
                            recognise(plan, drawing.scan_scale);
    read_annotations(file_, page_.get(), content_);
    report_missing_text(plan, recognised);
    if (corrupt_) {
      if (objects.empty()) throw Error{Code::damaged, "its contents are corrupt"};
      warn("page_corrupt", "the page's contents are corrupt, so parts may be missing or wrong");
    }
    if (options_.wants_page_images && !objects.empty()) render_for_detector();
    // A page that was rendered holds its decoded images.
    if (!recognised && !options_.wants_page_images) file_.keep_fonts_of(std::move(page_), objects);
    return std::move(reading_);
  }

  PageReading render_figures(const std::vector<Box>& boxes) {
    const TraceSpan span{"parse.render", std::ssize(boxes)};
    for (const Box& box : boxes) {
      reading_.figures.emplace_back();
      try {
        reading_.figures.back() = render_png(page_.get(), box, options_.limits);
      } catch (const Error& error) {
        warn("image_limit", concat("a figure was not saved: ", error.what()));
      }
    }
    return std::move(reading_);
  }

  PageReading render_whole(const PageJob& job) {
    const TraceSpan span{"parse.render"};
    return {.figures = render_page_pngs(page_.get(), content_.page, job, options_.limits)};
  }

 private:
  std::vector<FontTraits> read_layer(std::span<const PlacedObject> objects) {
    const TraceSpan span{"parse.text"};
    PageTags tags{page_.get(), options_.limits.max_nesting, content_.tags};
    TextLayer layer = read_text(page_.get(), objects, tags, file_.reads_from_the_right());
    // PDFium reads a lost font's two-byte codes as pairs of Helvetica's, the first of them zero.
    if (file_.is_damaged() && layer.zero_codes * 2 > layer.glyphs.size()) {
      throw Error{Code::damaged, "its fonts are missing"};
    }
    drop_hidden_text(layer, content_.page, content_.shapes);
    restore_visual_order(layer.glyphs, file_.reads_from_the_right());
    decode(layer);
    find_vertical_text(layer.glyphs);
    content_.glyphs = std::move(layer.glyphs);
    content_.fonts = std::move(layer.fonts);
    return std::move(layer.traits);
  }

  // Level, as OCR saw it, since that is where its words have been put.
  void render_for_detector() {
    const TraceSpan span{"parse.render"};
    const octavo::Page& shown = content_.page;
    // So that the page is never lost to --max-megapixels.
    const float side =
        std::min(max_detection_pixels, 990 * std::sqrt(1.0F * options_.limits.max_megapixels));
    const float scale = std::min(detection_scale, side / std::max(shown.width, shown.height));
    const View view{box_of(shown), scale, turns_of_text(content_.glyphs), skew_};
    reading_.image = render_colour(page_.get(), view, options_.limits);
  }

  // False, with a warning, when OCR could not run. Throws instead if it was asked for by name.
  bool recognise(const OcrPlan& plan, float scan_scale) {
    const TraceSpan span{"parse.ocr"};
    const auto render = [&](const View& view) {
      return render_grey(page_.get(), view, options_.limits);
    };
    try {
      const OcrJob job{plan, options_.ocr_lang, scan_scale, render,
                       options_.ocr_engine == OcrEngine::ppocr ? ppocr_ : ReadText{}};
      const std::optional<View> view = run_ocr(job, content_, reading_.warnings);
      if (view && plan.need == Need::page) skew_ = view->skew;
      return true;
    } catch (const Error& error) {
      const bool missing = error.code() == Code::not_found;
      if (missing && (options_.ocr == Ocr::always || options_.ocr_lang != "auto")) throw;
      warn(missing ? "ocr_unavailable" : "ocr_failed",
           concat("the page needs OCR, but ", error.what()));
      return false;
    }
  }

  void report_missing_text(const OcrPlan& plan, bool recognised) {
    const char* const remedy = options_.ocr == Ocr::never ? "; pass --ocr auto" : "";
    if (content_.glyphs.empty()) {
      content_.page.text_source = TextSource::none;
      if (plan.need != Need::none) {
        warn("no_text", recognised ? "the page has no text layer, and OCR found no words"
                                   : concat("the page has no text layer", remedy));
      }
    } else if (plan.need == Need::page && content_.page.text_source != TextSource::ocr &&
               (plan.unreadable > 0 || !recognised)) {
      warn("unreadable_text",
           concat("some of the page's text is garbled or drawn as outlines", remedy));
    }
  }

  void warn(std::string code, std::string message) {
    reading_.warnings.push_back({content_.page.number, std::move(code), std::move(message)});
  }

  PdfFile& file_;
  const OpenFile& options_;
  const ReadText& ppocr_;
  pdfium::Owned<pdfium::Page> page_;
  const bool corrupt_ = file_.loaded_corrupt_content();
  float skew_ = 0;
  PageReading reading_;
  PageContent& content_ = reading_.content;
};

}  // namespace

PageReading read_page(PdfFile& file, const PageJob& job, const OpenFile& options,
                      const ReadText& ppocr) {
  TraceSpan span{"parse.page"};
  span.set("page", job.number);
  PageReader reader{file, job.number, options, ppocr};
  if (job.image_side_pixels > 0) return reader.render_whole(job);
  return job.figures.empty() ? reader.read_content() : reader.render_figures(job.figures);
}

}  // namespace octavo::parsing
