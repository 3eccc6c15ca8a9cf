// Safetensors files, which hold a model's weights by name.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "runtime/io/array.h"

namespace weft::io {

/// Reads the header at once, and each tensor when it is asked for. An error reads
/// `PATH: error: cause`.
class Safetensors {
 public:
  explicit Safetensors(std::string path);

  std::vector<std::string> names() const;
  /// Keeps the file's type.
  Array read(const std::string& name) const;

 private:
  struct Entry {
    std::string type;
    std::vector<int64_t> shape;
    int64_t begin = 0;  // In the file.
    int64_t end = 0;
  };

  [[noreturn]] void refuse(const std::string& cause) const;
  void read_entries(const std::string& header, int64_t file_bytes);

  std::string path_;
  std::map<std::string, Entry> entries_;
};

}  // namespace weft::io
