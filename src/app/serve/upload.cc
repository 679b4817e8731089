#include "app/serve/upload.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/process.h"
#include "base/text.h"

namespace octavo::serving {
namespace {

constexpr uint64_t max_json_mb = 16;
constexpr uint64_t max_options_bytes = 64 << 10;
constexpr uint64_t form_overhead_bytes = 2 * max_options_bytes;
constexpr uint64_t max_in_memory_bytes = 4 << 20;
constexpr size_t form_buffer_bytes = 64 << 10;

// It has no name, so nothing is left behind however the server ends.
File file_on_disk() {
  const char* const chosen = std::getenv("TMPDIR");
  const fs::path folder = chosen != nullptr && chosen[0] != '\0' ? chosen : "/tmp";
  std::string name = folder / "octavo-upload-XXXXXX";
  const Descriptor created{mkostemp(name.data(), O_CLOEXEC)};
  if (!created) throw system_error("keep an upload in", folder, errno);
  const std::unique_ptr<const char, int (*)(const char*)> unlinker{name.c_str(), unlink};
  return {name, File::Mode::append};
}

Error malformed_form() {
  return {Code::invalid_argument, "the multipart form is malformed or cut short",
          "let the HTTP client write the Content-Type, or send the bare PDF as the body"};
}

}  // namespace

std::optional<uint64_t> announced_bytes(const Request& request) {
  if (!request.header("transfer-encoding").empty()) return std::nullopt;
  return std::strtoull(request.header("content-length").c_str(), nullptr, 10);
}

Upload::Upload(MHD_Connection* connection, Body kind, int max_pdf_mb, Request& request)
    : kind_(kind),
      max_content_bytes_((kind == Body::pdf ? max_pdf_mb : max_json_mb) << 20),
      request_(request) {
  const bool is_form =
      kind == Body::pdf &&
      lower_case(request.header("content-type")).starts_with("multipart/form-data");
  if (is_form) max_body_bytes_ += form_overhead_bytes;
  const std::optional<uint64_t> announced = announced_bytes(request);
  refuse_past(max_body_bytes_, announced.value_or(0));
  if (kind != Body::pdf) return;
  request.pdf = announced && *announced <= max_in_memory_bytes ? memory_file() : file_on_disk();
  if (!is_form) return;
  form_.reset(mhd().create_post_processor(connection, form_buffer_bytes, on_field, this));
  if (!form_) throw malformed_form();
}

void Upload::add(std::string_view piece) {
  refuse_past(max_body_bytes_, body_bytes_ += piece.size());
  if (form_) {
    if (mhd().post_process(form_.get(), piece.data(), piece.size()) == MHD_YES) return;
    if (failure_) std::rethrow_exception(failure_);
    throw malformed_form();
  }
  if (kind_ == Body::pdf) request_.pdf->write(piece);
  if (kind_ == Body::json) request_.json += piece;
}

void Upload::finish() {
  if (form_) {
    if (mhd().destroy_post_processor(form_.release()) != MHD_YES) throw malformed_form();
    if (!has_file_field_) {
      throw Error{Code::invalid_argument, "the form has no field named \"file\"",
                  "send the PDF as name=\"file\", with the quotes"};
    }
  } else if (kind_ == Body::pdf && body_bytes_ == 0) {
    throw Error{Code::invalid_argument, "the request has no PDF",
                "send it as the body, or as a form's field named \"file\""};
  }
}

void Upload::add_to_field(const char* name, const char* file_name, uint64_t offset,
                          std::string_view piece) {
  const std::string_view field = name == nullptr ? "" : name;
  if (field != "file" && field != "options") return;
  if (offset != (field == "file" ? pdf_bytes_ : request_.json.size())) {
    throw Error{Code::invalid_argument, concat("the form has two fields named \"", field, '"'),
                "send one PDF in each request"};
  }
  if (field == "file") {
    if (!std::exchange(has_file_field_, true) && file_name != nullptr) {
      request_.file_name = file_name;
    }
    refuse_past(max_content_bytes_, pdf_bytes_ += piece.size());
    request_.pdf->write(piece);
  } else if (request_.json.append(piece).size() > max_options_bytes) {
    throw Error{Code::invalid_argument,
                concat("the options are longer than ", max_options_bytes, " bytes")};
  }
}

void Upload::refuse_past(uint64_t limit_bytes, uint64_t bytes) const {
  if (bytes <= limit_bytes) return;
  throw Failure{413, to_string(Code::limit_exceeded),
                concat("the upload is larger than the limit of ", max_content_bytes_ >> 20, " MB"),
                kind_ == Body::pdf ? "raise the server's --max-upload" : "send less at a time"};
}

MHD_Result Upload::on_field(void* upload, MHD_ValueKind /*kind*/, const char* name,
                            const char* file_name, const char* /*type*/, const char* /*encoding*/,
                            const char* data, uint64_t offset, size_t size_bytes) {
  auto& self = *static_cast<Upload*>(upload);
  try {
    self.add_to_field(name, file_name, offset, {data, size_bytes});
    return MHD_YES;
  } catch (...) {
    self.failure_ = std::current_exception();
    return MHD_NO;
  }
}

}  // namespace octavo::serving
