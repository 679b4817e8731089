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

  FileSummary summarise(const OpenFile& request) const;

 private:
  bool load(const std::string& password);
  Error why_unreadable(bool has_password) const;

  Descriptor descriptor_;
  std::string_view bytes_;
  MappedFile mapping_;
  pdfium::FileAccess access_{};
  pdfium::Owned<pdfium::Document> document_;
};

}  // namespace octavo::parsing
