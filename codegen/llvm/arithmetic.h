// Lane-wise operations with the language's meaning, and never LLVM's undefined cases.
#pragma once

#include <vector>

#include "codegen/llvm/builder.h"
#include "ir/expr.h"

namespace weft::codegen {

/// `op` is one that `math::expand` leaves alone, and `type` is that of its first operand.
Value emit_arithmetic(Builder& builder, ir::Op op, ir::Type type, const std::vector<Value>& args);

}  // namespace weft::codegen
