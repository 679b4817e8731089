#include "parse/worker/pdf_file.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/process.h"
#include "parse/repair/salvage.h"

namespace octavo::parsing {
namespace {

using namespace pdfium;

constexpr size_t marker_reach_bytes = 1024;  // From the start of the file.
constexpr size_t large_file_bytes = 16 << 20;
constexpr size_t release_every_bytes = 128 << 10;

}  // namespace

PdfFile::PdfFile(const Descriptor& descriptor, const std::string& password)
    : mapping_(File{"the PDF", Descriptor{::dup(descriptor.get())}}) {
  // One password may be given for a folder in which other files open with none.
  if (!load(password) && (password.empty() || !load(""))) {
    const Error error = why_unreadable(!password.empty());
    if (error.code() != Code::damaged || !salvage()) throw Error{error};
  } else if (is_damaged() && !has_page(1) && !salvage() && !load(password) && !load("")) {
    throw why_unreadable(!password.empty());
  }
}

bool PdfFile::read(size_t offset, char* buffer, size_t size_bytes) {
  if (offset > access_.size_bytes || size_bytes > access_.size_bytes - offset) return false;
  const std::string_view bytes = mapping_.bytes();
  const std::string_view part = bytes.substr(std::min(offset, bytes.size()), size_bytes);
  part.copy(buffer, part.size());
  ending_.copy(buffer + part.size(), size_bytes - part.size(),
               offset - std::min(offset, bytes.size()));
  fetched_.push_back(part);
  // Scattered reads soon map all of a file, since each brings its neighbours along.
  if (bytes.size() > large_file_bytes &&
      (bytes_read_ + size_bytes) / release_every_bytes > bytes_read_ / release_every_bytes) {
    release_pages(mapping_);
  }
  bytes_read_ += size_bytes;
  return true;
}

Owned<pdfium::Page> PdfFile::load_page(int number) {
  if (opening_bytes_ == 0) {
    has_page(number);
    opening_bytes_ = bytes_read_;
  }
  fetched_.clear();
  return Owned<pdfium::Page>{FPDF_LoadPage(document(), number - 1)};
}

bool PdfFile::is_worth_reopening() const {
  constexpr size_t usual_bytes = 6 << 20;
  return opening_bytes_ > 0 && bytes_read_ > usual_bytes + 3 * opening_bytes_;
}

// PDFium fetches a stream's data in one piece.
bool PdfFile::loaded_corrupt_content() const {
  const auto is_corrupt = [&](auto part) { return is_corrupt_content(mapping_.bytes(), part); };
  const bool encrypted = FPDF_GetSecurityHandlerRevision(document()) >= 0;
  return !encrypted && std::ranges::any_of(fetched_, is_corrupt);
}

bool PdfFile::salvage() {
  for (std::string& ending : salvage_endings(mapping_.bytes())) {
    document_.reset();
    ending_ = std::move(ending);
    if (load("") && has_page(1)) return true;
  }
  document_.reset();
  ending_.clear();
  return false;
}

bool PdfFile::has_page(int number) const {
  double points = 0;
  return FPDF_GetPageSizeByIndex(document(), number - 1, &points, &points) != 0;
}

bool PdfFile::reads_from_the_right() const {
  const auto direction = [&](auto... out) {
    return FPDF_VIEWERREF_GetName(document(), "Direction", out...);
  };
  return fetch<char>(direction) == "R2L";
}

bool PdfFile::is_damaged() const {
  return !ending_.empty() || !FPDF_DocumentHasValidCrossReferenceTable(document());
}

bool PdfFile::is_truncated() const {
  const std::string_view bytes = mapping_.bytes();
  const size_t end = bytes.rfind("%%EOF");  // Padding may follow it, but no further object.
  return end == bytes.npos || bytes.find(" 0 obj", end) != bytes.npos;
}

bool PdfFile::load(const std::string& password) {
  const auto fetch = [](void* self, unsigned long offset, unsigned char* buffer,
                        unsigned long size_bytes) -> int {
    return static_cast<PdfFile*>(self)->read(offset, reinterpret_cast<char*>(buffer), size_bytes);
  };
  access_ = {mapping_.bytes().size() + ending_.size(), fetch, this};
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

void PdfFile::keep_fonts_of(Owned<pdfium::Page> page, std::span<const PlacedObject> objects) {
  constexpr size_t max_pages = 16;
  constexpr size_t max_objects = 10'000;
  if (objects.size() > max_objects) return;
  if (kept_pages_.size() == max_pages) {
    kept_pages_.clear();
    kept_fonts_.clear();
  }
  const size_t known = kept_fonts_.size();
  for (const PlacedObject& placed : objects) {
    if (placed.type == FPDF_PAGEOBJ_TEXT) kept_fonts_.insert(FPDFTextObj_GetFont(placed.object));
  }
  if (kept_fonts_.size() > known) kept_pages_.push_back(std::move(page));
}

Form* PdfFile::form() {
  if (!form_) form_.reset(FPDFDOC_InitFormFillEnvironment(document(), &form_callbacks_));
  return form_.get();
}

}  // namespace octavo::parsing
