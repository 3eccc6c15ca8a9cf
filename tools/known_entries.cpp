#include "tools/known_entries.h"

#include <algorithm>
#include <memory>
#include <string>

#include "ir/known_entries.h"

namespace weft::tools {

std::shared_ptr<const ir::KnownEntries> known_entries_of(const weft_sparse& matrix) {
  if (matrix.level_count != 2 || matrix.ndim != 2) {
    return nullptr;
  }
  const weft_level& outer = matrix.levels[0];
  const weft_level& inner = matrix.levels[1];
  if (outer.kind != WEFT_DENSE || inner.kind != WEFT_COMPRESSED ||
      std::max(matrix.shape[outer.dimension], inner.count) > ir::KnownEntries::most) {
    return nullptr;
  }
  const auto bytes = [](const void* array, int64_t count, int bits) {
    return count == 0 ? "" : std::string(static_cast<const char*>(array), count * bits / 8);
  };
  return std::make_shared<const ir::KnownEntries>(
      ir::KnownEntries{bytes(inner.starts, matrix.shape[outer.dimension] + 1, matrix.index_bits),
                       bytes(inner.coordinates, inner.count, matrix.index_bits),
                       bytes(matrix.values, inner.count, matrix.dtype.bits)});
}

ir::Program with_entries_of(const std::map<ir::Symbol, io::SparseArray>& inputs,
                            ir::Program program) {
  for (const auto& [symbol, array] : inputs) {
    if (ir::Tensor& tensor = program.tensors.at(symbol); tensor.is_const) {
      tensor.known_entries = known_entries_of(*array.descriptor());
    }
  }
  return program;
}

}  // namespace weft::tools
