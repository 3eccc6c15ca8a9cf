// The liberties with floating point that a stage takes unless it is `strict`.
#pragma once

#include <functional>

#include "ir/loop.h"

namespace weft::codegen {

/// `a * b + c` becomes one operation.
void fuse_multiply_adds(ir::Block& block);

/// `a / b` becomes `a * (1 / b)` where only `a` varies. A quotient that is rounded, compared or
/// converted stays exact, since one ULP could move that result by a whole step.
ir::Expr multiply_by_reciprocals(const ir::Expr& value,
                                 const std::function<bool(const ir::Expr&)>& varies);

}  // namespace weft::codegen
