// Enough algebra to see that two extents are equal, or differ by a constant.
#pragma once

#include <cstdint>
#include <optional>

#include "ir/expr.h"

namespace weft::frontend {

/// `a - b` for two I64 expressions, if sums, differences and constant multiples make it a constant.
std::optional<int64_t> constant_difference(const ir::Expr& a, const ir::Expr& b);

/// An I64 constant.
ir::Expr integer(int64_t value);

// I64 arithmetic that folds constants and leaves out zeros and ones.
ir::Expr plus(const ir::Expr& a, const ir::Expr& b);
ir::Expr minus(const ir::Expr& a, const ir::Expr& b);
ir::Expr times(const ir::Expr& a, const ir::Expr& b);

}  // namespace weft::frontend
