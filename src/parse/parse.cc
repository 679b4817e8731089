#include "octavo/parse.h"

#include <algorithm>
#include <mutex>

#include "base/error.h"
#include "base/process.h"
#include "base/trace.h"
#include "parse/hosting.h"
#include "parse/inspection.h"
#include "parse/layout/layout.h"
#include "parse/options.h"
#include "parse/page_selection.h"
#include "parse/reading.h"

namespace octavo {
namespace {

using namespace parsing;

void check_size(uint64_t size_bytes, const ParseLimits& limits) {
  if (size_bytes > static_cast<uint64_t>(limits.max_file_mb) << 20) {
    throw Error{Code::limit_exceeded,
                concat("the file is larger than the limit of ", limits.max_file_mb, " MB"),
                "raise --max-file-size"};
  }
}

std::vector<PageJob> select_pages(const PageSelection& selection, const ParseOptions& options,
                                  Document& document) {
  std::vector<int> numbers = selection.numbers(document.page_count);
  if (selection.overruns(document.page_count)) {
    const std::string cause =
        concat("pages ", options.pages, " were asked for, but the last is ", document.page_count);
    if (numbers.empty()) throw Error{Code::invalid_argument, cause};
    document.warnings.push_back({0, "pages_missing", cause});
  }
  if (std::ssize(numbers) > options.limits.max_pages) {
    throw Error{
        Code::limit_exceeded,
        concat(numbers.size(), " pages are more than the limit of ", options.limits.max_pages),
        "choose some with --pages, or raise --max-pages"};
  }
  std::vector<PageJob> jobs;
  jobs.reserve(numbers.size());
  for (const int number : numbers) jobs.push_back({number});
  return jobs;
}

// A damaged file that gives nothing at all has failed, whatever its pages were found to be.
void refuse_if_hollow(const Document& document) {
  const auto is_damage = [](const Warning& warning) { return warning.code.ends_with("_damaged"); };
  if (document.blocks.empty() && std::ssize(document.pages) == document.page_count &&
      !document.warnings.empty() && std::ranges::all_of(document.warnings, is_damage)) {
    throw Error{Code::damaged, "the PDF is truncated or damaged, and no page of it can be read"};
  }
}

// Figures are known only after layout, so their pages are visited a second time.
void render_figures(FileReader& reader, Document& document) {
  const TraceSpan span{"parse.figures"};
  std::map<int, std::vector<Block*>> by_page;
  for (Block& block : document.blocks) {
    if (block.kind == BlockKind::figure) by_page[block.places.at(0).page].push_back(&block);
  }
  std::vector<PageJob> jobs;
  for (const auto& [page, figures] : by_page) {
    jobs.push_back({page});
    for (const Block* figure : figures) jobs.back().figures.push_back(figure->places[0].box);
  }
  std::mutex mutex;
  reader.read_pages(jobs, [&](size_t index, PageReading reading) {
    const std::vector<Block*>& figures = by_page.at(jobs[index].number);
    for (size_t i = 0; i < std::min(figures.size(), reading.figures.size()); ++i) {
      figures[i]->image = std::move(reading.figures[i]);
    }
    const std::lock_guard lock{mutex};
    std::ranges::move(reading.warnings, std::back_inserter(document.warnings));
  });
}

Document page_alone(int page_count, const PageLayout& layout, std::vector<Warning> warnings,
                    std::span<const OutlineEntry> whole_outline) {
  std::vector<OutlineEntry> outline;
  std::ranges::copy_if(whole_outline, std::back_inserter(outline),
                       [&](const OutlineEntry& entry) { return entry.page == layout.page.number; });
  return {.page_count = page_count,
          .pages = {layout.page},
          .blocks = assemble({layout}, outline, {}),
          .warnings = std::move(warnings)};
}

}  // namespace

// Workers need to seek, so what comes through a pipe is gathered in memory first.
File parsing::open_seekable(const fs::path& path, const ParseLimits& limits) {
  std::error_code failure;
  const fs::file_type type = fs::status(path, failure).type();
  if (type == fs::file_type::directory) throw Error{Code::io, "this is a folder, not a PDF"};
  File file{path, File::Mode::read};
  if (type == fs::file_type::regular) return file;
  File copy = memory_file();
  std::string piece(1 << 16, '\0');
  while (const size_t got = file.read(piece.data(), piece.size())) {
    check_size(copy.size_bytes() + got, limits);
    copy.write({piece.data(), got});
  }
  return copy;
}

File parsing::file_of_bytes(std::string_view pdf, const ParseLimits& limits) {
  check_size(pdf.size(), limits);
  File file = memory_file();
  file.write(pdf);
  return file;
}

Document parsing::parse_hosted(const File& file, const ParseOptions& options,
                               const Hosting& hosting, const std::stop_token& stop) {
  check_size(file.size_bytes(), options.limits);
  TraceSpan span{"parse"};
  const PageSelection selection{options.pages};
  using enum ModelFiles::Source;
  FileReader reader{file, options, hosting.sharing, stop,
                    vision::load_models(options, stop, {}, hosting.may_download ? hub : cache)};
  const FileSummary& summary = reader.summary();

  Document document{.page_count = summary.page_count, .warnings = summary.warnings};
  for (const auto& [name, value] : summary.metadata) document.metadata[name] = value;
  document.options = shaping_options(options);
  const std::vector<PageJob> jobs = select_pages(selection, options, document);
  span.set_count(std::ssize(jobs));

  document.pages.resize(jobs.size());
  std::vector<PageLayout> layouts(jobs.size());
  Inspection* const inspection = hosting.inspection;
  if (inspection) inspection->pages.resize(jobs.size());
  std::mutex mutex;
  int done = 0;
  reader.read_pages(jobs, [&](size_t index, PageReading reading) {
    document.pages[index] = reading.content.page;
    {
      TraceSpan layout_span{"parse.layout"};
      layout_span.set("page", jobs[index].number);
      layouts[index] = analyse_page(std::move(reading.content),
                                    {.model = options.layout != Layout::rules,
                                     .regions = reading.regions,
                                     .regions_in_order = reading.regions_in_order},
                                    inspection ? &inspection->pages[index] : nullptr);
    }
    if (hosting.on_page) {
      hosting.on_page(
          page_alone(document.page_count, layouts[index], reading.warnings, summary.outline));
    }
    const std::lock_guard lock{mutex};
    std::ranges::move(reading.warnings, std::back_inserter(document.warnings));
    if (options.on_pages) options.on_pages(++done, static_cast<int>(jobs.size()));
  });
  {
    const TraceSpan assemble_span{"parse.assemble", std::ssize(jobs)};
    document.blocks =
        assemble(std::move(layouts), summary.outline, {.merge_tables = !options.split_tables},
                 inspection ? &inspection->reasons : nullptr);
  }
  refuse_if_hollow(document);
  if (options.images) render_figures(reader, document);
  if (inspection) draw_pages(reader, document, *inspection);
  std::ranges::stable_sort(document.warnings, {}, &Warning::page);
  return document;
}

Document parse(const fs::path& path, const ParseOptions& options, const std::stop_token& stop) {
  check_options(options);
  return parse_hosted(open_seekable(path, options.limits), options, {}, stop);
}

Document parse_bytes(std::string_view pdf, const ParseOptions& options,
                     const std::stop_token& stop) {
  check_options(options);
  return parse_hosted(file_of_bytes(pdf, options.limits), options, {}, stop);
}

}  // namespace octavo
