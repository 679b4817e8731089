#include "encoder/safetensors.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace octavo::encoder {
namespace {

static_assert(std::endian::native == std::endian::little, "as the format is");

constexpr uint64_t max_header_bytes = 100'000'000;  // The format's own limit.

Error damaged(const fs::path& path, std::string_view fault) {
  return {Code::damaged, concat(path, ' ', fault), "remove the file and fetch the model again"};
}

std::string shape_text(const std::vector<int64_t>& shape) {
  std::string text;
  for (const int64_t size : shape) text += concat(text.empty() ? "" : ", ", size);
  return concat('(', text, ')');
}

// Moves exponent and mantissa into place; the product corrects the bias, for subnormals too.
float from_half(uint32_t bits) {
  const uint32_t magnitude = (bits & 0x7FFF) << 13;
  const uint32_t value = (bits & 0x7C00) == 0x7C00
                             ? magnitude | 0x7F800000
                             : std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
  return std::bit_cast<float>(value | (bits & 0x8000) << 16);
}

}  // namespace

Safetensors::Safetensors(const fs::path& path) : path_(path), file_(path) {
  std::string_view bytes = file_.bytes();
  if (bytes.starts_with("version https://git-lfs")) {
    throw Error{Code::damaged, concat(path, " is a Git LFS pointer, not the weights"),
                "run `git lfs pull` in its folder"};
  }
  uint64_t header_bytes = 0;
  if (bytes.size() < sizeof header_bytes) throw damaged(path, "is cut short");
  std::memcpy(&header_bytes, bytes.data(), sizeof header_bytes);
  bytes.remove_prefix(sizeof header_bytes);
  if (header_bytes > max_header_bytes) throw damaged(path, "is not a safetensors file");
  if (header_bytes > bytes.size()) throw damaged(path, "is cut short");
  const std::string_view data = bytes.substr(header_bytes);
  try {
    const auto header = nlohmann::json::parse(bytes.substr(0, header_bytes));
    for (const auto& [name, fields] : header.items()) {
      if (name == "__metadata__") continue;
      const uint64_t begin = fields.at("data_offsets").at(0);
      const uint64_t end = fields.at("data_offsets").at(1);
      if (begin > end || end > data.size()) throw damaged(path, "is cut short");
      entries_[name] = {fields.at("dtype"), fields.at("shape"), data.substr(begin, end - begin)};
    }
  } catch (const nlohmann::json::exception& error) {
    throw damaged(path, concat("has a damaged header: ", error.what()));
  }
}

const Safetensors::Entry& Safetensors::entry(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    throw Error{Code::damaged, concat(path_, " has no tensor ", name),
                "check that the model's files belong together"};
  }
  return found->second;
}

Matrix Safetensors::checked(const std::string& name, const std::vector<int64_t>& shape) const {
  static const std::map<std::string, Number> types{
      {"F32", Number::float32}, {"F16", Number::float16}, {"BF16", Number::bfloat16}};
  const Entry& found = entry(name);
  const auto type = types.find(found.dtype);
  if (type == types.end()) {
    throw Error{Code::unsupported, concat(path_, " stores ", name, " as ", found.dtype),
                "use weights in F32, F16 or BF16"};
  }
  if (found.shape != shape) {
    throw Error{Code::damaged,
                concat(path_, " gives ", name, " the shape ", shape_text(found.shape),
                       ", but the model needs ", shape_text(shape)),
                "check that the model's files belong together"};
  }
  const int rows = shape.size() == 2 ? static_cast<int>(shape.front()) : 1;
  const int columns = static_cast<int>(shape.back());
  if (found.bytes.size() != size_bytes(type->second) * rows * columns) {
    throw damaged(path_, concat("has the wrong number of bytes for ", name));
  }
  return {found.bytes, type->second, rows, columns};
}

Matrix Safetensors::vector(const std::string& name, int size) const {
  return checked(name, {size});
}

Matrix Safetensors::matrix(const std::string& name, int rows, int columns) const {
  return checked(name, {rows, columns});
}

Matrix Safetensors::table(const std::string& name, int least_rows, int columns) const {
  const std::vector<int64_t>& shape = entry(name).shape;
  const int64_t rows = shape.empty() ? 0 : shape.front();
  return checked(name,
                 {std::clamp<int64_t>(rows, least_rows, std::numeric_limits<int>::max()), columns});
}

void read_row(const Matrix& matrix, int row, float* out) {
  const size_t row_bytes = size_bytes(matrix.type) * matrix.columns;
  const char* source = &matrix.bytes[row * row_bytes];
  if (matrix.type == Number::float32) {
    std::memcpy(out, source, row_bytes);
    return;
  }
  for (int column = 0; column < matrix.columns; ++column) {
    uint16_t bits = 0;
    std::memcpy(&bits, source + column * sizeof bits, sizeof bits);
    out[column] = matrix.type == Number::float16 ? from_half(bits)
                                                 : std::bit_cast<float>(uint32_t{bits} << 16);
  }
}

}  // namespace octavo::encoder
