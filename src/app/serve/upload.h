#pragma once

#include <exception>
#include <memory>
#include <string_view>

#include "app/serve/http.h"
#include "app/serve/microhttpd.h"

namespace octavo::serving {

// The length that the headers announce. Empty when the body comes in chunks.
std::optional<uint64_t> announced_bytes(const Request& request);

// Takes a request's body, piece by piece, into the request. Every step may throw a failure.
class Upload {
 public:
  Upload(MHD_Connection* connection, Body kind, int max_pdf_mb, Request& request);

  void add(std::string_view piece);
  void finish();

 private:
  void add_to_field(const char* name, const char* file_name, uint64_t offset,
                    std::string_view piece);
  void refuse_past(uint64_t limit_bytes, uint64_t bytes) const;

  static MHD_Result on_field(void* upload, MHD_ValueKind kind, const char* name,
                             const char* file_name, const char* type, const char* encoding,
                             const char* data, uint64_t offset, size_t size_bytes);

  const Body kind_;
  const uint64_t max_content_bytes_;
  uint64_t max_body_bytes_ = max_content_bytes_;
  Request& request_;
  uint64_t body_bytes_ = 0;
  uint64_t pdf_bytes_ = 0;
  bool has_file_field_ = false;
  std::exception_ptr failure_;  // It may not cross libmicrohttpd's frames.
  std::unique_ptr<MHD_PostProcessor, MHD_Result (*)(MHD_PostProcessor*)> form_{
      nullptr, mhd().destroy_post_processor};
};

}  // namespace octavo::serving
