// How to evaluate the two sides of a lazy condition.
#pragma once

#include <vector>

#include "codegen/llvm/scopes.h"
#include "ir/expr.h"

namespace weft::codegen {

/// Whether what is left to compute of `expr` is harmless, and cheaper than a branch around it.
bool can_speculate(const ir::Expr& expr, const Scopes& scopes);

/// The largest parts, not yet computed, that both sides are sure to evaluate. Computing them
/// before the branch keeps nested conditions from doubling the code at each level.
std::vector<ir::Expr> common_parts(const ir::Expr& a, const ir::Expr& b, const Scopes& scopes);

}  // namespace weft::codegen
