// Weft's Matrix Market reader, as a C function.
#include <cstdio>

#include "runtime/io/tensor_file.h"

/// Reads the list of entries, which is as far as SciPy's `mmread` goes. Gives their number, or -1.
/// With a `checksum`, it sums the product of row, column and value there.
extern "C" int64_t read_entries(const char* path, double* checksum) {
  using namespace weft::io;
  try {
    const TensorFile file = read_tensor_file(path, weft::dtype_of<double>(), 2);
    const auto& entries = std::get<Entries>(file.contents);
    for (int64_t entry = 0; checksum != nullptr && entry < entries.size(); ++entry) {
      *checksum += static_cast<double>(entries.point(entry)[0] * entries.point(entry)[1]) *
                   entries.values.elements<double>()[entry];
    }
    return entries.size();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return -1;
  }
}
