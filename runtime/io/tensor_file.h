// Any tensor from any file, and to any file. The kind of file follows from the end of its name:
// .npy, .mtx, .tns, .mtx.gz or .tns.gz. An error reads `PATH: error: cause`, or
// `PATH:LINE:COLUMN: error: cause` for a place in a text file.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "runtime/io/sparse_array.h"

namespace weft::io {

bool is_tensor_file_name(const std::string& path);

/// What a file holds. A .npy file keeps its own type, and text is read in the widest of its kind.
struct TensorFile {
  std::string path;
  std::variant<Array, Entries> contents;
  /// False for a .tns file, whose shape is only its largest indices.
  bool states_shape = true;

  const std::vector<int64_t>& shape() const;
};

/// Reads the file for a parameter of the given type and rank. A Matrix Market row or column serves
/// as a vector, and a vector as a column. Any other difference in rank is left to the caller.
TensorFile read_tensor_file(const std::string& path, weft_dtype dtype, int rank);

/// Gives a file that does not state its shape a larger one. Refuses one that leaves an entry out.
void set_shape(TensorFile& file, const std::vector<int64_t>& shape);

/// What the file does not list is 0.
Array to_dense(TensorFile file, weft_dtype dtype);

/// What the file does not list is absent, and so is a dense file's element that equals the fill.
SparseArray to_sparse(TensorFile file, const SparseType& type);

/// Throws unless the file can hold a tensor of this rank whose absent entries are `fill`.
/// `encode_tensor_file` does so too; this is for asking before the work is done.
void require_writable(const std::string& path, int rank, const Number& fill = int64_t{0});

/// The contents of the file, for `write_files`.
std::string encode_tensor_file(const std::string& path, const Array& array);
std::string encode_tensor_file(const std::string& path, const Entries& entries, const Number& fill);

}  // namespace weft::io
