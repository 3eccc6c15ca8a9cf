// The runtime's names for the types of a program.
#pragma once

#include "ir/program.h"
#include "runtime/io/sparse_array.h"

namespace weft::ir::interpreter {

weft_dtype dtype_for(Type type);

/// The value of a constant.
io::Number number_of(const Expr& constant);

/// `tensor` has a format.
io::SparseType sparse_type_of(const Tensor& tensor);

}  // namespace weft::ir::interpreter
