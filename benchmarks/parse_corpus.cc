// parse_corpus [--OPTION=VALUE]... OUT PDF...
//
// Writes OUT/SUITE/NAME.md for each SUITE/NAME.pdf. Beside the parser's own options there are
// --jobs=N, --format=json, and --format=content, which lists what layout is given.
#include <cstdio>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "octavo/parse.h"
#include "parse/options.h"
#include "parse/page_selection.h"
#include "parse/reading.h"

namespace octavo::parsing {
namespace {

std::string text_of(const Box& box) {
  char text[200];
  std::snprintf(text, sizeof text, "%.1f %.1f %.1f %.1f", box.x0, box.y0, box.x1, box.y1);
  return text;
}

std::string text_of(const PageContent& page) {
  std::string out = concat("page ", page.page.number, '\n');
  for (const Font& font : page.fonts) {
    out += concat("font ", font.name, font.bold ? " bold" : "", font.italic ? " italic" : "",
                  font.monospace ? " monospace" : "", '\n');
  }
  for (const Tag& tag : page.tags) out += concat("tag ", tag.role, " in ", tag.parent, '\n');
  for (const Link& link : page.links)
    out += concat("link ", text_of(link.box), ' ', link.target, '\n');
  for (const Rule& rule : page.rules) out += concat("rule ", text_of(rule.box), '\n');
  for (const Shape& shape : page.shapes) {
    out += concat("shape ", text_of(shape.box), " kind ", static_cast<int>(shape.kind), " color ",
                  shape.color, '\n');
  }
  for (const Glyph& glyph : page.glyphs) {
    const bool ascii = glyph.code < 0x7F;
    out += concat("glyph ", glyph.space_before ? "_" : " ",
                  ascii ? std::string(1, static_cast<char>(glyph.code)) : concat('#', +glyph.code),
                  ' ', text_of(glyph.box), " size ", glyph.size, " font ", glyph.font, " flow ",
                  static_cast<int>(glyph.flow), " tag ", glyph.tag, '\n');
  }
  return out;
}

std::string list_content(const fs::path& pdf, const ParseOptions& options) {
  const File file{pdf, File::Mode::read};
  FileReader reader{file, options, nullptr, {}};
  std::vector<PageJob> jobs;
  for (const int number : PageSelection{options.pages}.numbers(reader.summary().page_count))
    jobs.push_back({number});
  std::vector<std::string> pages(jobs.size());
  reader.read_pages(jobs,
                    [&](size_t i, const PageReading& page) { pages[i] = text_of(page.content); });
  std::string out;
  for (const std::string& page : pages) out += page;
  return out;
}

std::string convert(const fs::path& pdf, const std::string& format, const ParseOptions& options) {
  if (format == "content") return list_content(pdf, options);
  const Document document = parse(pdf, options);
  for (const Warning& warning : document.warnings) {
    std::fprintf(stderr, "%s: page %d: %s\n", pdf.c_str(), warning.page, warning.message.c_str());
  }
  return format == "json" ? to_json(document) : to_markdown(document);
}

int run(const std::vector<std::string>& arguments) {
  ParseOptions options;
  std::string format = "md";
  fs::path out;
  int status = 0;
  for (const std::string& argument : arguments) {
    try {
      if (argument.starts_with("--")) {
        const std::string name = argument.substr(2, argument.find('=') - 2);
        const std::string value = argument.substr(argument.find('=') + 1);
        if (name == "format") {
          format = value;
        } else if (name == "jobs") {
          options.jobs = std::stoi(value);
        } else {
          set_option(options, name, value);
        }
      } else if (out.empty()) {
        out = argument;
      } else {
        const fs::path pdf = argument;
        const fs::path folder = out / pdf.parent_path().filename();
        make_folders(folder);
        File{folder / concat(pdf.stem(), '.', format), File::Mode::replace}.write(
            convert(pdf, format, options));
      }
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s: %s\n", argument.c_str(), error.what());
      status = 1;
    }
  }
  return status;
}

}  // namespace
}  // namespace octavo::parsing

int main(int count, char** arguments) {
  return octavo::parsing::run({arguments + 1, arguments + count});
}
