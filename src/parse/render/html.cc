// The document as one HTML page that needs no other file and runs no script.
#include <algorithm>

#include "base/error.h"
#include "octavo/parse.h"
#include "parse/render/images.h"
#include "parse/render/markup.h"

namespace octavo {
namespace {

using namespace parsing;

constexpr std::string_view head = R"(<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 1rem/1.5 system-ui, sans-serif; max-width: 48rem; margin: 2rem auto; padding: 0 1rem; }
body * { unicode-bidi: plaintext; }
a, strong, em, code { unicode-bidi: normal; }
table { border-collapse: collapse; display: block; overflow-x: auto; margin: 1rem 0; }
th, td { border: 1px solid #bbb; padding: 0.2rem 0.5rem; }
pre { background: #f4f4f4; padding: 0.6rem; overflow-x: auto; }
img { max-width: 100%; }
.caption, .footnote, figure { font-size: 0.9rem; }
.formula { text-align: center; }
.marked { list-style: none; }
</style>
)";

void append_inline(std::string& out, const Block& block) {
  for (const Span& run : runs_of(block)) {
    std::string closing;
    const auto open = [&](std::string_view tag, std::string_view attributes = {}) {
      out += concat('<', tag, attributes, '>');
      closing = concat("</", tag, '>', closing);
    };
    if (!run.link.empty()) {
      std::string target;
      append_html_text(target, encode_url(run.link));
      open("a", concat(" href=\"", target, '"'));
    }
    if (run.bold) open("strong");
    if (run.italic) open("em");
    if (run.code) open("code");
    append_html_text(out, std::string_view{block.text}.substr(run.begin, run.end - run.begin));
    out += closing;
  }
}

class HtmlWriter {
 public:
  explicit HtmlWriter(std::string_view title) : out_(head) {
    out_ += "<title>";
    append_html_text(out_, title);
    out_ += "</title>\n</head>\n<body>\n";
  }

  void write(const Block& block) {
    if (block.kind == BlockKind::list_item || block.kind == BlockKind::contents) {
      return write_item(block);
    }
    close_lists_to(0);
    switch (block.kind) {
      case BlockKind::heading:
        return write_element(concat('h', std::clamp(block.level, 1, 6)), "", block);
      case BlockKind::paragraph:
        return write_element("p", "", block);
      case BlockKind::code:
        out_ += "<pre><code>";
        append_html_text(out_, block.text);
        out_ += "</code></pre>\n";
        return;
      case BlockKind::table:
        append_html_table(out_, block);
        out_ += '\n';
        return;
      case BlockKind::figure:
        return write_figure(block);
      default:
        return write_element("p", concat(" class=\"", to_string(block.kind), '"'), block);
    }
  }

  void mark_page(int number) { out_ += concat("<!-- page ", number, " -->\n"); }

  std::string finish() {
    close_lists_to(0);
    return std::move(out_) + "</body>\n</html>\n";
  }

 private:
  void write_element(const std::string& tag, std::string_view attributes, const Block& block) {
    out_ += concat('<', tag, attributes, '>');
    if (!block.marker.empty()) append_html_text(out_, block.marker + ' ');
    append_inline(out_, block);
    out_ += concat("</", tag, ">\n");
  }

  void write_figure(const Block& figure) {
    if (figure.image.empty() && figure.text.empty()) return;
    out_ += "<figure>";
    if (figure.image.empty()) {
      append_inline(out_, figure);
    } else {
      out_ += "<img alt=\"";
      append_html_text(out_, figure.text);
      out_ += "\" src=\"" + png_url(figure.image) + "\">";
    }
    out_ += "</figure>\n";
  }

  void write_item(const Block& item) {
    const bool numbered = is_plain_number(item.marker);
    const std::string_view tag = numbered ? "ol" : "ul";
    const size_t depth = std::min<size_t>(std::max(item.level, 1) - 1, lists_.size());
    close_lists_to(depth + 1);
    if (lists_.size() > depth && lists_.back() == tag) {
      out_ += "</li>\n";
    } else {
      close_lists_to(depth);
      lists_.push_back(tag);
      out_ += concat('<', tag, ">\n");
    }
    if (numbered) {
      out_ += concat("<li value=\"", std::stoi(item.marker), "\">");
    } else if (is_bullet(item.marker)) {
      out_ += "<li>";
    } else {
      out_ += "<li class=\"marked\">";
      append_html_text(out_, item.marker + ' ');
    }
    append_inline(out_, item);
  }

  void close_lists_to(size_t depth) {
    for (; lists_.size() > depth; lists_.pop_back())
      out_ += concat("</li>\n</", lists_.back(), ">\n");
  }

  std::string out_;
  std::vector<std::string_view> lists_;  // The tags of those that are open, each with an open item.
};

}  // namespace

std::string to_html(const Document& document, const RenderOptions& options) {
  const auto title = document.metadata.find("title");
  HtmlWriter writer{title != document.metadata.end() ? title->second : "Document"};
  return write_body(document, options, writer);
}

}  // namespace octavo
