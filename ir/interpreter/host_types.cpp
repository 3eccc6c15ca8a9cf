#include "ir/interpreter/host_types.h"

namespace weft::ir::interpreter {

weft_dtype dtype_for(Type type) {
  if (const auto dtype = runtime::dtype_named(to_string(type))) {
    return *dtype;
  }
  internal_error("a parameter has a type that the runtime lacks");
}

io::Number number_of(const Expr& constant) {
  if (constant.type().is_float()) {
    return constant->real;
  }
  if (constant.type().is_signed()) {
    return constant->integer;
  }
  return static_cast<uint64_t>(constant->integer);
}

io::SparseType sparse_type_of(const Tensor& tensor) {
  if (!tensor.format) {
    internal_error("a dense tensor was taken for a sparse one");
  }
  return {.dtype = dtype_for(tensor.symbol.type()),
          .format = encoded(*tensor.format),
          .index_bits = Type(tensor.format->index_type).bits(),
          .fill = number_of(tensor.fill)};
}

}  // namespace weft::ir::interpreter
