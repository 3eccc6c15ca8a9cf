// Arithmetic on literals, done at compile time in i64 or f64.
#pragma once

#include <optional>
#include <vector>

#include "frontend/check/value.h"

namespace weft::frontend {

/// The literal that an arithmetic or bitwise `op` makes of constants that are all I64 or all F64.
/// Nothing for an operation that is left to run time.
std::optional<Value> fold_literals(ir::Op op, const std::vector<ir::Expr>& constants);

}  // namespace weft::frontend
