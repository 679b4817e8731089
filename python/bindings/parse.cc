#include "octavo/parse.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "common.h"
#include "parse/options.h"
#include "vision_probes.h"

namespace octavo::bindings {
namespace {

using OptionTexts = std::map<std::string, std::string>;

ParseOptions options_from(const OptionTexts& texts, int jobs) {
  ParseOptions options{.jobs = jobs};
  for (const auto& [name, value] : texts) parsing::set_option(options, name, value);
  return options;
}

Document parse_path(const std::filesystem::path& path, const OptionTexts& texts, int jobs) {
  const ParseOptions options = options_from(texts, jobs);
  return interruptible([&](const std::stop_token& stop) { return parse(path, options, stop); });
}

Document parse_data(const nb::bytes& pdf, const OptionTexts& texts, int jobs) {
  const ParseOptions options = options_from(texts, jobs);
  const std::string_view bytes{pdf.c_str(), pdf.size()};
  return interruptible(
      [&](const std::stop_token& stop) { return parse_bytes(bytes, options, stop); });
}

nb::dict images_of(const Document& document) {
  nb::dict images;
  for (size_t index = 0; index < document.blocks.size(); ++index) {
    const std::string& image = document.blocks[index].image;
    if (!image.empty()) images[nb::int_(index)] = nb::bytes(image.data(), image.size());
  }
  return images;
}

void set_image(Document& document, size_t index, const nb::bytes& image) {
  document.blocks.at(index).image.assign(image.c_str(), image.size());
}

template <auto Render>
nb::str render(const Document& document, bool page_markers) {
  return lenient_str(Render(document, {.page_markers = page_markers}));
}

}  // namespace
}  // namespace octavo::bindings

NB_MODULE(parse, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace octavo;
  using namespace octavo::bindings;
  translate_errors();
  nb::class_<Document>(module, "Document")
      .def_ro("page_count", &Document::page_count)
      .def("to_markdown", render<to_markdown>)
      .def("to_html", render<to_html>)
      .def("to_json", to_json)
      .def("images", images_of)
      .def("set_image", set_image)
      .def("save_images", save_images);
  module.def("parse_path", parse_path);
  module.def("parse_bytes", parse_data);
  module.def("detect_regions", [](const nb::list& channels, int width, const OptionTexts& texts) {
    return detect_regions(channels, width, options_from(texts, 1));
  });
  module.def("read_lines", [](const nb::bytes& levels, int width, const OptionTexts& texts) {
    return read_lines(levels, width, options_from(texts, 1));
  });
  module.def("from_json", document_from_json);
}
