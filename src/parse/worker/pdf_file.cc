#include "parse/worker/pdf_file.h"

#include <cstring>
#include <set>

#include "base/error.h"
#include "base/process.h"
#include "parse/repair/unicode.h"

namespace octavo::parsing {
namespace {

using namespace pdfium;

constexpr size_t marker_reach_bytes = 1024;  // From either end of the file.

std::vector<MetadataEntry> read_metadata(pdfium::Document* document) {
  constexpr std::pair<const char*, const char*> names[] = {
      {"Title", "title"},          {"Author", "author"},   {"Subject", "subject"},
      {"Keywords", "keywords"},    {"Creator", "creator"}, {"Producer", "producer"},
      {"CreationDate", "created"}, {"ModDate", "modified"}};
  std::vector<MetadataEntry> entries;
  for (const auto& name : names) {
    const auto value = [&](auto... out) { return FPDF_GetMetaText(document, name.first, out...); };
    std::string text = to_utf8(fetch<char16_t>(value));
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
      if (level > max_nesting) {
        throw Error{Code::limit_exceeded,
                    concat("the outline is nested over ", max_nesting, " deep"),
                    "raise --max-nesting"};
      }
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

PdfFile::PdfFile(const Descriptor& descriptor, const std::string& password)
    : mapping_(path_of(descriptor.get())) {
  const auto read = [](void* self, unsigned long offset, unsigned char* buffer,
                       unsigned long size_bytes) {
    PdfFile& file = *static_cast<PdfFile*>(self);
    const std::string_view bytes = file.mapping_.bytes();
    if (offset > bytes.size() || size_bytes > bytes.size() - offset) return 0;
    std::memcpy(buffer, bytes.data() + offset, size_bytes);
    file.bytes_read_ += size_bytes;
    return 1;
  };
  access_ = {mapping_.bytes().size(), read, this};
  // One password may be given for a folder in which other files open with none.
  if (!load(password) && (password.empty() || !load(""))) throw why_unreadable(!password.empty());
  bytes_read_ = 0;
}

bool PdfFile::is_truncated() const {
  const std::string_view bytes = mapping_.bytes();
  return bytes.find("%%EOF", bytes.size() - std::min(bytes.size(), marker_reach_bytes)) ==
         bytes.npos;
}

bool PdfFile::load(const std::string& password) {
  document_.reset(FPDF_LoadCustomDocument(&access_, password.c_str()));
  return document_ != nullptr;
}

Error PdfFile::why_unreadable(bool has_password) const {
  const std::string_view bytes = mapping_.bytes();
  if (bytes.empty()) return {Code::damaged, "the file is empty"};
  if (bytes.substr(0, marker_reach_bytes).find("%PDF") == std::string_view::npos) {
    return {Code::damaged, "this is not a PDF: it does not begin with %PDF"};
  }
  if (FPDF_GetLastError() == FPDF_ERR_PASSWORD) {
    return {
        Code::password_required,
        has_password ? "the PDF is encrypted, and the password is wrong" : "the PDF is encrypted",
        "give its password with --password"};
  }
  if (FPDF_GetLastError() == FPDF_ERR_SECURITY) {
    return {Code::unsupported, "the PDF is encrypted with a certificate or a rights manager"};
  }
  if (is_truncated()) {
    return {Code::damaged, "the PDF is truncated", "copy or download it again"};
  }
  return {Code::damaged, "the PDF is damaged beyond repair"};
}

Form* PdfFile::form() {
  if (!form_) form_.reset(FPDFDOC_InitFormFillEnvironment(document(), &form_callbacks_));
  return form_.get();
}

FileSummary PdfFile::summarise(const OpenFile& request) const {
  FileSummary summary{.page_count = FPDF_GetPageCount(document())};
  if (summary.page_count <= 0) throw Error{Code::damaged, "the PDF has no pages"};
  if (!request.wants_outline) return summary;
  summary.metadata = read_metadata(document());
  OutlineReader outline{document(), request.limits.max_nesting};
  outline.add_children(nullptr, 1);
  summary.outline = std::move(outline.entries);
  if (!FPDF_DocumentHasValidCrossReferenceTable(document())) {
    summary.warnings.push_back({0, "file_damaged",
                                concat("the PDF is ", is_truncated() ? "truncated" : "damaged",
                                       ", so parts may be missing")});
  }
  if (FPDF_GetFormType(document()) == FORMTYPE_XFA_FULL) {
    summary.warnings.push_back({0, "xfa_form",
                                "this is a dynamic XFA form, whose fields cannot be read; print it "
                                "to PDF from Adobe Reader"});
  }
  return summary;
}

}  // namespace octavo::parsing
