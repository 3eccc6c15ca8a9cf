// Simplifies arithmetic on data, where no bit of the result can change.
#pragma once

#include "ir/expr.h"

namespace weft::frontend {

/// Evaluates operations on constants, decides constant conditions, and removes identity operations
/// and redundant casts. No reduction is dropped. Math functions stay, since the compiler's own
/// round differently from the kernel's. So does all that is I64: range checks have seen it as it
/// is, and the index algebra simplifies it later.
ir::Expr fold_constants(const ir::Expr& expr);

/// Whether each value of `from` is exactly a value of `to`.
bool holds_exactly(ir::Type to, ir::Type from);

}  // namespace weft::frontend
