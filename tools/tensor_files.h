// Reads the files that a command names as the tensors that the kernel declares.
#pragma once

#include <map>
#include <string>

#include "ir/interpreter/entry.h"
#include "ir/program.h"
#include "runtime/io/tensor_file.h"

namespace weft::tools {

using TensorFiles = std::map<ir::Symbol, io::TensorFile>;

/// Gives `file`, unless it has another rank.
io::TensorFile with_rank_of(const ir::Tensor& tensor, io::TensorFile file);

/// Refuses a file of another rank. One whose name does not tell its kind is read as .npy.
io::TensorFile read_file_for(const ir::Tensor& tensor, const std::string& path);

/// Gives each file that does not state its shape the one that is declared for it. A size that
/// neither `values` nor another file gives is the least that leaves room for all the entries.
void settle_shapes(const ir::Program& program, ir::interpreter::Bindings values,
                   TensorFiles& files);

/// What the file leaves out is the tensor's `fill`, or 0.
io::Array dense_input(const ir::Tensor& tensor, io::TensorFile file);

/// Validated, and with indices as wide as `fitted_type` makes them.
io::SparseArray sparse_input(const ir::Tensor& tensor, io::TensorFile file);

/// The type of a sparse tensor. Indices whose type is not written have 64 bits if 32 cannot hold
/// the shape or the number of entries.
io::SparseType fitted_type(const ir::Tensor& tensor, const ir::interpreter::Shape& shape,
                           int64_t entries = 0);

}  // namespace weft::tools
