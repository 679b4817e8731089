#include "parse/worker/page.h"

#include "base/error.h"
#include "parse/worker/drawing.h"
#include "parse/worker/text.h"

namespace octavo::parsing {

PageReading read_page(PdfFile& file, int number, const OpenFile& options) {
  const pdfium::Owned<pdfium::Page> page{FPDF_LoadPage(file.document(), number - 1)};
  if (!page) throw Error{Code::damaged, "it is missing or damaged"};
  PageReading reading;
  PageContent& content = reading.content;
  content.page = {number, FPDF_GetPageWidthF(page.get()), FPDF_GetPageHeightF(page.get())};

  const Setting whole{shown_from_pdf(page.get()), {0, 0, content.page.width, content.page.height}};
  const auto objects = list_objects(page.get(), whole, options.limits.max_nesting);
  PageTags tags{page.get(), options.limits.max_nesting, content.tags};
  read_text(page.get(), objects, tags, content);
  read_drawing(objects, content);
  if (content.glyphs.empty()) {
    content.page.text_source = TextSource::none;
    reading.warnings.push_back({number, "no_text", "the page has no text layer"});
  }
  return reading;
}

}  // namespace octavo::parsing
