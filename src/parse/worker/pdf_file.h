// An open PDF.
#pragma once

#include "base/files.h"
#include "parse/protocol.h"
#include "parse/worker/pdfium.h"

namespace octavo::parsing {

class PdfFile {
 public:
  // Throws the reason why the file cannot be read.
  PdfFile(const Descriptor& descriptor, const std::string& password);
  PdfFile(const PdfFile&) = delete;
  PdfFile& operator=(const PdfFile&) = delete;

  pdfium::Document* document() const { return document_.get(); }

  // The file's form, or null. Reading it takes time, so that waits for the first field.
  pdfium::Form* form();

  FileSummary summarise(const OpenFile& request) const;

  // Since it was opened. PDFium keeps whatever it has read until the file is closed.
  size_t bytes_read() const { return bytes_read_; }

 private:
  bool load(const std::string& password);
  bool is_truncated() const;
  Error why_unreadable(bool has_password) const;

  MappedFile mapping_;
  size_t bytes_read_ = 0;
  pdfium::FileAccess access_{};
  pdfium::Owned<pdfium::Document> document_;
  pdfium::FormCallbacks form_callbacks_;
  pdfium::Owned<pdfium::Form> form_;
};

}  // namespace octavo::parsing
