// A sparse tensor that owns its arrays, and whose type is known only at run time.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <weft/sparse.h>

#include "runtime/io/entries.h"

namespace weft::io {

struct SparseType {
  weft_dtype dtype{};
  std::string format;  // As `ir::encoded` spells it.
  int index_bits = 32;
  Number fill = int64_t{0};
};

/// Copies share the arrays, and the descriptor never moves.
class SparseArray {
 public:
  /// With nothing in it yet, for a kernel's output.
  explicit SparseArray(SparseType type);

  /// Adds up duplicates, and converts the values as `convert` does. An entry that equals the fill
  /// is stored. Refuses a point outside the shape, and a tensor too large for the index type.
  SparseArray(SparseType type, Entries entries);

  const SparseType& type() const { return type_; }
  std::vector<int64_t> shape() const;

  /// The argument for a kernel, as an input or as an output.
  weft_sparse* descriptor() const { return descriptor_.get(); }

  /// Validates the tensor, and lists what it stores in the order in which it does. That includes
  /// the fills in dense levels and blocks, where they are within the shape.
  Entries entries() const;

 private:
  SparseType type_;
  std::shared_ptr<weft_sparse> descriptor_;
};

/// As `SparseArray::entries`, for any descriptor.
Entries entries_of(const weft_sparse& tensor);

}  // namespace weft::io
