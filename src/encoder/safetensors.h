// Reads the safetensors format: a length, a JSON table of tensors, and their bytes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "encoder/model.h"

namespace octavo::encoder {

class Safetensors {
 public:
  explicit Safetensors(const fs::path& path);

  bool has(const std::string& name) const { return entries_.contains(name); }

  // Each throws unless the tensor has that shape. The results live as long as this object.
  Matrix vector(const std::string& name, int size) const;
  Matrix matrix(const std::string& name, int rows, int columns) const;
  Matrix table(const std::string& name, int least_rows, int columns) const;

 private:
  struct Entry {
    std::string dtype;
    std::vector<int64_t> shape;
    std::string_view bytes;
  };

  const Entry& entry(const std::string& name) const;
  Matrix checked(const std::string& name, const std::vector<int64_t>& shape) const;

  fs::path path_;
  MappedFile file_;
  std::map<std::string, Entry> entries_;
};

// Writes matrix.columns floats.
void read_row(const Matrix& matrix, int row, float* out);

}  // namespace octavo::encoder
