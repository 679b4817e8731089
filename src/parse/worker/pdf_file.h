// An open PDF.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "parse/worker/objects.h"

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

  // Null for a page that is missing or damaged.
  pdfium::Owned<pdfium::Page> load_page(int number);

  // Whether the drawing commands of the page just loaded are corrupt.
  bool loaded_corrupt_content() const;

  // PDFium keeps whatever it has read until the file is closed. True once that is much, and much
  // more than opening the file again would read.
  bool is_worth_reopening() const;

  // Whether it asks viewers to turn its pages from right to left.
  bool reads_from_the_right() const;

  // Whether its index of objects had to be made anew.
  bool is_damaged() const;
  bool is_truncated() const;

  // PDFium forgets a font with the last open page that uses it, and loading it again for the next
  // page is slow. So a page that brought a new font stays open.
  void keep_fonts_of(pdfium::Owned<pdfium::Page> page, std::span<const PlacedObject> objects);

 private:
  bool read(size_t offset, char* buffer, size_t size_bytes);
  bool load(const std::string& password);
  bool salvage();
  bool has_page(int number) const;
  Error why_unreadable(bool has_password) const;

  MappedFile mapping_;
  std::string ending_;  // What a damaged file is given, as if it followed the mapped bytes.
  std::vector<std::string_view> fetched_;
  size_t bytes_read_ = 0;
  size_t opening_bytes_ = 0;  // Those read up to finding the first page that was asked for.
  pdfium::FileAccess access_{};
  pdfium::Owned<pdfium::Document> document_;
  pdfium::FormCallbacks form_callbacks_;
  pdfium::Owned<pdfium::Form> form_;
  std::vector<pdfium::Owned<pdfium::Page>> kept_pages_;
  std::set<pdfium::Font*> kept_fonts_;
};

}  // namespace octavo::parsing
