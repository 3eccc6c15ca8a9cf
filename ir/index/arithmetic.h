// Shorthand for building Index arithmetic and conditions. Sums and products come out in normal
// form; the rest is left to the simplifier.
#pragma once

#include <cstdint>

#include "ir/expr.h"

namespace weft::ir {

Expr index_constant(int64_t value);
/// An Index or I64 symbol, read as an Index.
Expr index_var(const Symbol& symbol);

Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator+(const Expr& a, int64_t b);
Expr operator-(const Expr& a, int64_t b);
Expr operator*(const Expr& a, int64_t b);

Expr minimum(const Expr& a, const Expr& b);
Expr maximum(const Expr& a, const Expr& b);
Expr floor_divide(const Expr& a, int64_t divisor);
Expr ceil_divide(const Expr& a, int64_t divisor);

Expr less(const Expr& a, const Expr& b);
Expr less_equal(const Expr& a, const Expr& b);

/// Lazy `and`, `or` and `not`, with constants folded.
Expr both(const Expr& a, const Expr& b);
Expr either(const Expr& a, const Expr& b);
Expr negation(const Expr& condition);

}  // namespace weft::ir
