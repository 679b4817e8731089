#include "app/debug_view.h"

#include <fmt/core.h>

#include "app/serve/json.h"
#include "base/error.h"
#include "embedded/server_js.h"
#include "embedded/viewer_css.h"
#include "embedded/viewer_html.h"
#include "embedded/viewer_js.h"
#include "octavo/parse.h"
#include "parse/render/images.h"

namespace octavo::app {
namespace {

using serving::json_array;
using serving::JsonObject;

std::string box_as_json(const Box& box) {
  return fmt::format("[{:.2f},{:.2f},{:.2f},{:.2f}]", box.x0, box.y0, box.x1, box.y1);
}

std::string inspected_page_json(int number, const parsing::InspectedPage& page) {
  const std::string image = '"' + (page.image.empty() ? "" : parsing::png_url(page.image)) + '"';
  std::vector<std::string> lines;
  lines.reserve(page.lines.size());
  for (const Box& line : page.lines) lines.push_back(box_as_json(line));
  std::vector<std::string> words;
  words.reserve(page.ocr_words.size());
  for (const auto& [box, text] : page.ocr_words) {
    words.push_back(JsonObject{}.raw("box", box_as_json(box)).text("text", text).finish());
  }
  return JsonObject{}
      .number("number", number)
      .raw("image", image)
      .raw("lines", json_array(lines))
      .raw("ocr", json_array(words))
      .finish();
}

// With no "<", no text of a PDF can end the script element or open a comment in it.
void append_script_json(std::string& page, std::string_view json) {
  for (size_t at = 0; (at = json.find('<')) != json.npos; json.remove_prefix(at + 1)) {
    page.append(json.substr(0, at)).append("\\u003c");
  }
  page += json;
}

}  // namespace

std::string debug_data(std::string_view name, const Document& document,
                       const parsing::Inspection& inspection) {
  std::vector<std::string> pages(document.pages.size());
  for (size_t index = 0; index < pages.size(); ++index) {
    pages[index] = inspected_page_json(document.pages[index].number, inspection.pages[index]);
  }
  std::vector<std::string> blocks = parsing::markdown_by_block(document);
  for (size_t index = 0; index < blocks.size(); ++index) {
    blocks[index] = JsonObject{}
                        .text("markdown", blocks[index])
                        .text("why", inspection.reasons[index])
                        .finish();
  }
  return JsonObject{}
      .text("name", name)
      .raw("document", to_json(document))
      .raw("pages", json_array(pages))
      .raw("blocks", json_array(blocks))
      .finish();
}

// One pass over the HTML, so that nothing which is filled in can be taken for a marker.
std::string debug_page(std::string_view data, std::string_view nonce) {
  std::string page;
  std::string_view rest = embedded::viewer_html;
  const auto skip = [&rest](std::string_view marker) {
    if (!rest.starts_with(marker)) return false;
    rest.remove_prefix(marker.size());
    return true;
  };
  while (!rest.empty()) {
    if (skip("/*CSS*/")) {
      page += embedded::viewer_css;
    } else if (skip("/*JS*/")) {
      page += embedded::viewer_js;
    } else if (skip("/*SERVER*/")) {
      page += embedded::server_js;
    } else if (skip("/*DATA*/")) {
      append_script_json(page, data);
    } else if (!nonce.empty() && skip("<script")) {
      page += concat("<script nonce=\"", nonce, '"');
    } else {
      page += rest.front();
      rest.remove_prefix(1);
    }
  }
  return page;
}

}  // namespace octavo::app
