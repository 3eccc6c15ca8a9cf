// Simplifies index arithmetic and conditions. Arithmetic on data is left exactly as it is.
#pragma once

#include "ir/expr.h"
#include "ir/index/facts.h"
#include "ir/loop.h"

namespace weft::ir {

/// An expression with the same value wherever `facts` hold. They are left as they were.
Expr simplify(const Expr& expr, Facts& facts);
Expr simplify(const Expr& expr);

/// Also removes loops and branches that cannot run, and declarations that nothing uses.
Block simplify(Block block, Facts& facts);

}  // namespace weft::ir
