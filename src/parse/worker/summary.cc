#include "parse/worker/summary.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "parse/basics/unicode.h"

namespace octavo::parsing {
namespace {

using namespace pdfium;

// "D:20240131093000+01'00'" becomes "2024-01-31T09:30:00+01:00". Either may stop after any part.
std::string iso_date(const std::string& date) {
  std::string_view rest = date;
  if (rest.starts_with("D:")) rest.remove_prefix(2);
  const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
  if (digits.size() < 4 || digits.size() > 14 || digits.size() % 2 != 0) return date;
  std::string iso{digits.substr(0, 4)};
  for (size_t at = 4; at < digits.size(); at += 2) {
    iso += concat("--T::"[at / 2 - 2], digits.substr(at, 2));
  }
  std::string zone{rest.substr(digits.size())};
  if (zone.empty()) return iso;
  if (digits.size() < 12) return date;
  if (zone[0] == 'Z') return iso + 'Z';
  std::erase(zone, '\'');
  if (zone.size() == 3) zone += "00";
  if (zone.size() != 5 || (zone[0] != '+' && zone[0] != '-')) return date;
  return iso + zone.insert(3, ":");
}

std::vector<MetadataEntry> read_metadata(pdfium::Document* document) {
  constexpr std::pair<const char*, const char*> names[] = {
      {"Title", "title"},          {"Author", "author"},   {"Subject", "subject"},
      {"Keywords", "keywords"},    {"Creator", "creator"}, {"Producer", "producer"},
      {"CreationDate", "created"}, {"ModDate", "modified"}};
  std::vector<MetadataEntry> entries;
  for (const auto& name : names) {
    const auto value = [&](auto... out) { return FPDF_GetMetaText(document, name.first, out...); };
    std::string text = to_utf8(fetch<char16_t>(value));
    if (std::string_view{name.first}.ends_with("Date")) text = iso_date(text);
    if (!text.empty()) entries.push_back({name.second, std::move(text)});
  }
  return entries;
}

struct OutlineReader {
  void add_children(Bookmark* parent, int level) {
    // An outline may loop back on itself.
    for (Bookmark* entry = FPDFBookmark_GetFirstChild(document, parent);
         entry != nullptr && seen.insert(entry).second;
         entry = FPDFBookmark_GetNextSibling(document, entry)) {
      if (level > max_nesting) throw nested_too_deep("the outline is", max_nesting);
      const auto title = [&](auto... out) { return FPDFBookmark_GetTitle(entry, out...); };
      const int index = FPDFDest_GetDestPageIndex(document, FPDFBookmark_GetDest(document, entry));
      entries.push_back({to_utf8(fetch<char16_t>(title)), level, std::max(index + 1, 0)});
      add_children(entry, level + 1);
    }
  }

  pdfium::Document* document;
  int max_nesting;
  std::set<Bookmark*> seen;
  std::vector<OutlineEntry> entries;
};

}  // namespace

FileSummary summarise(const PdfFile& file, const OpenFile& request) {
  FileSummary summary{.page_count = FPDF_GetPageCount(file.document())};
  if (summary.page_count <= 0) {
    throw Error{Code::damaged, file.is_truncated() ? "the PDF is truncated, and has no pages"
                                                   : "the PDF has no pages"};
  }
  if (!request.wants_outline) return summary;
  summary.metadata = read_metadata(file.document());
  OutlineReader outline{file.document(), request.limits.max_nesting};
  outline.add_children(nullptr, 1);
  summary.outline = std::move(outline.entries);
  if (file.is_damaged()) {
    const std::string state = file.is_truncated() ? "truncated" : "damaged";
    summary.warnings.push_back(
        {0, "file_" + state, concat("the PDF is ", state, ", so parts may be missing")});
  }
  if (FPDF_GetFormType(file.document()) == FORMTYPE_XFA_FULL) {
    summary.warnings.push_back({0, "xfa_form",
                                "this is a dynamic XFA form, whose fields cannot be read; print it "
                                "to PDF from Adobe Reader"});
  }
  return summary;
}

}  // namespace octavo::parsing
