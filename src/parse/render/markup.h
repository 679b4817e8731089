// What the Markdown and HTML renderers share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "octavo/parse.h"

namespace octavo::parsing {

// Safe both between tags and in a quoted attribute.
void append_html_text(std::string& out, std::string_view text);

// A <table> with no blank line in it, so that it can also stand in Markdown.
void append_html_table(std::string& out, const Block& table);

// `text` with the bytes that could end a link's target percent-encoded. A path's "%", "#", "?" and
// ":" are encoded too.
std::string encode_url(std::string_view text);
std::string encode_path(std::string_view text);

// A list item's number, when its marker is one that Markdown and HTML can make: "3." or "3)".
bool is_plain_number(std::string_view marker);

// Whether a marker says nothing but that an item begins.
bool is_bullet(std::string_view marker);

// A block's text from start to end, as spans: the plain stretches are filled in, white space is
// moved out of styled ones, and unsafe links are taken off.
std::vector<Span> runs_of(const Block& block);

// Hands `writer` the blocks that are not furniture, and the page markers between them.
template <class Writer>
std::string write_body(const Document& document, const RenderOptions& options, Writer& writer) {
  auto unmarked = options.page_markers ? document.pages.begin() : document.pages.end();
  const auto mark_pages_to = [&](int number) {
    for (; unmarked != document.pages.end() && unmarked->number <= number; ++unmarked) {
      writer.mark_page(unmarked->number);
    }
  };
  for (const Block& block : document.blocks) {
    if (is_furniture(block.kind)) continue;
    if (!block.places.empty()) mark_pages_to(block.places.front().page);
    writer.write(block);
  }
  mark_pages_to(document.page_count);
  return writer.finish();
}

}  // namespace octavo::parsing
