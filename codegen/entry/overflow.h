// Whether arithmetic on sizes and scalars has wrapped.
#pragma once

#include "ir/expr.h"

namespace weft::codegen {

/// A condition that holds exactly when an I64 operation that `expr` evaluates gives another value
/// than it would over the integers. Empty if `expr` has no such operation.
ir::Expr overflows(const ir::Expr& expr);

}  // namespace weft::codegen
