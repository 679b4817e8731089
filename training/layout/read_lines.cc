// read_lines rules|model OUT PDF...
//
// Reads each page as if it were a file of its own. OUT.f32 gets a row of features for each line.
// OUT.tsv gets the features' names, and then for each line: its file and page, counted from 0, its
// box, and the number and kind of the block that the tier puts it in.
#include <cstdio>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "parse/layout/layout.h"
#include "parse/layout/model/judge.h"
#include "parse/reading.h"

namespace octavo::parsing {
namespace {

// The number and kind of the smallest place that holds the line.
std::string holder_of(const Box& line, const std::vector<Block>& blocks) {
  std::string found = "-1\tparagraph";
  float least = far_away;
  int number = 0;
  for (const Block& block : blocks) {
    for (const Place& place : block.places) {
      ++number;
      if (!holds_middle(place.box, line) || width(place.box) < width(line) - 1 ||
          area(place.box) >= least) {
        continue;
      }
      least = area(place.box);
      found = concat(number, '\t', to_string(block.kind));
    }
  }
  return found;
}

void write_lines(const fs::path& pdf, size_t file_index, bool by_model, File& rows, File& lines) {
  const File file{pdf, File::Mode::read};
  const ParseOptions options{.ocr = Ocr::never, .jobs = 1};
  FileReader reader{file, options, nullptr, {}};
  std::vector<PageJob> jobs;
  for (int page = 1; page <= reader.summary().page_count; ++page) jobs.push_back({page});
  reader.read_pages(jobs, [&](size_t page, PageReading reading) {
    model::Sample sample;
    const std::vector<Block> blocks = assemble(
        {analyse_page(std::move(reading.content), {.model = by_model, .sample = &sample})}, {}, {});
    const std::vector<float>& values = sample.features.values;
    rows.write({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
    std::string text;
    for (size_t index = 0; index < sample.boxes.size(); ++index) {
      const Box& box = sample.boxes[index];
      text += concat(file_index, '\t', page, '\t', box.x0, '\t', box.y0, '\t', box.x1, '\t', box.y1,
                     '\t', holder_of(box, blocks), '\n');
    }
    lines.write(text);
  });
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2 || (arguments[0] != "rules" && arguments[0] != "model")) {
    throw Error{Code::invalid_argument, "usage: read_lines rules|model OUT PDF..."};
  }
  File rows{arguments[1] + ".f32", File::Mode::replace};
  File lines{arguments[1] + ".tsv", File::Mode::replace};
  for (const std::string& name : model::feature_names()) lines.write(name + '\t');
  lines.write("\n");
  for (size_t index = 2; index < arguments.size(); ++index) {
    write_lines(arguments[index], index - 2, arguments[0] == "model", rows, lines);
  }
}

}  // namespace
}  // namespace octavo::parsing

int main(int count, char** arguments) {
  try {
    octavo::parsing::run({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
