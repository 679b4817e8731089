#include "launcher/payload.h"

#include <zstd.h>

#include <cstdlib>
#include <sstream>

#include "base/error.h"

namespace octavo::launcher {
namespace {

constexpr std::string_view signature = "\noctavo1";
constexpr size_t length_digits = 8;

Error damage() {
  return {Code::damaged, "this program's file is cut short or damaged",
          "copy it again, and do not strip it"};
}

std::string_view cut_tail(std::string_view& bytes, size_t size_bytes) {
  if (size_bytes > bytes.size()) throw damage();
  const std::string_view tail = bytes.substr(bytes.size() - size_bytes);
  bytes.remove_suffix(size_bytes);
  return tail;
}

}  // namespace

Payload read_payload(std::string_view executable) {
  if (cut_tail(executable, signature.size()) != signature) throw damage();
  const std::string digits{cut_tail(executable, length_digits)};
  std::istringstream index{
      std::string{cut_tail(executable, std::strtoull(digits.c_str(), nullptr, 10))}};

  Payload payload;
  index >> payload.key;
  std::vector<size_t> packed_bytes;
  std::string path;
  for (size_t size = 0, packed = 0; index >> size >> packed >> path;) {
    payload.files.push_back({path, size});
    packed_bytes.push_back(packed);
  }
  if (!index.eof() || payload.files.empty()) throw damage();
  for (size_t i = payload.files.size(); i-- > 0;) {
    payload.files[i].packed = cut_tail(executable, packed_bytes[i]);
  }
  return payload;
}

// The frame's checksum vouches for the bytes.
std::string contents_of(const CarriedFile& file) {
  const std::string_view frame = file.packed;
  if (ZSTD_getFrameContentSize(frame.data(), frame.size()) != file.size_bytes) throw damage();
  std::string bytes(file.size_bytes, '\0');
  if (ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()) != bytes.size()) {
    throw damage();
  }
  return bytes;
}

}  // namespace octavo::launcher
