// An open PDF.
#pragma once

#include "base/files.h"
#include "parse/protocol.h"
#include "parse/worker/pdfium.h"

namespace octavo::parsing {

class PdfFile {
 public:
  // Throws the reason why the file cannot be read.
  PdfFile(Descriptor descriptor, const std::string& password);
  PdfFile(const PdfFile&) = delete;
  PdfFile& operator=(const PdfFile&) = delete;

  pdfium::Document* document() const { return document_.get(); }

  // The file's form, or null. Reading it takes time, so that waits for the first field.
  pdfium::Form* form();

  FileSummary summarise(const OpenFile& request) const;

 private:
  bool load(const std::string& password);
  Error why_unreadable(bool has_password) const;

  Descriptor descriptor_;
  MappedFile mapping_;
  pdfium::FileAccess access_{};
  pdfium::Owned<pdfium::Document> document_;
  pdfium::FormCallbacks form_callbacks_;
  pdfium::Owned<pdfium::Form> form_;
};

}  // namespace octavo::parsing
